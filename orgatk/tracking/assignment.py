"""The best one-to-one choice among a sparse list of candidate pairs."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

PAIRS_AT_ONCE = 2000
"""The solver's time is quadratic, so independent groups go to it about so many pairs at a time."""
RESOLUTION = 1000
"""Costs are whole numbers, since rounding errors can keep the solver going round for ever."""


def best_pairs(rows: np.ndarray, columns: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The indices of the pairs with the greatest total gain, no two in one row or column."""
    useful = np.flatnonzero(gains > 0)
    rows, columns = rows[useful], columns[useful]
    alone = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)
    chosen, rivals = [useful[alone]], np.flatnonzero(~alone)
    for batch in _batches(rows[rivals], columns[rivals]):
        part = rivals[batch]
        chosen.append(useful[part][_solve(rows[part], columns[part], gains[useful[part]])])
    return np.concatenate(chosen)


def _batches(rows: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
    """Groups of pairs that have no row or column in common with another group."""
    if len(rows) <= PAIRS_AT_ONCE:
        return [np.arange(len(rows))] if len(rows) else []
    nodes = rows.max() + columns.max() + 2
    graph = csr_array((np.ones(len(rows)), (rows, rows.max() + 1 + columns)), (nodes, nodes))
    groups = connected_components(graph, directed=False)[1][rows]
    batches = (np.bincount(groups).cumsum() // PAIRS_AT_ONCE)[groups]
    order = np.argsort(batches, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(batches[order])) + 1)


def _solve(rows: np.ndarray, columns: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Each row also gets a column of its own with no gain, which stands for having no partner."""
    rows, columns = (np.unique(each, return_inverse=True)[1] for each in (rows, columns))
    height, width = rows.max() + 1, columns.max() + 1
    whole, spare = np.ceil(gains * RESOLUTION), np.arange(height)
    costs = whole.max() + 1 - np.concatenate([whole, np.zeros(height)])
    places = np.concatenate([rows, spare]), np.concatenate([columns, width + spare])
    _, partners = min_weight_full_bipartite_matching(csr_array((costs, places)))
    return partners[rows] == columns
