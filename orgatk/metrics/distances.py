"""Distances between two sets of feature vectors, each (images, features)."""

import numpy as np


def frechet_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Eq. 14. With covariances A'A and B'B, the trace of their product's root is the nuclear
    norm of AB'. That needs no matrix square root, and cannot come out complex.
    """
    a, b = _covariance_factor(first), _covariance_factor(second)
    gap = first.mean(0, dtype=np.float64) - second.mean(0, dtype=np.float64)
    spread = np.square(a).sum() + np.square(b).sum() - 2 * np.linalg.norm(a @ b.T, "nuc")
    return max(float(gap @ gap + spread), 0.0)


def kernel_distance(first: np.ndarray, second: np.ndarray) -> float:
    """KID: the unbiased squared MMD under a cubic kernel. It can be slightly negative."""

    def mean_kernel(a: np.ndarray, b: np.ndarray, same: bool) -> float:
        kernel = (a.astype(np.float64) @ b.T / a.shape[1] + 1) ** 3
        return float((kernel.sum() - same * kernel.trace()) / (len(a) * (len(b) - same)))

    within = mean_kernel(first, first, True) + mean_kernel(second, second, True)
    return within - 2 * mean_kernel(first, second, False)


def _covariance_factor(features: np.ndarray) -> np.ndarray:
    centred = (features - features.mean(0, dtype=np.float64)) / np.sqrt(len(features) - 1)
    tall = len(centred) > centred.shape[1]
    return np.asarray(np.linalg.qr(centred, mode="r")) if tall else centred
