"""The features of real images, kept between commands, since they are most of the cost of FID."""

import io
import logging
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import platformdirs

from orgatk.errors import OrgatkError
from orgatk.outputs.atomic import write_whole

log = logging.getLogger(__name__)
SETS_KEPT = 32


def cached(key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """A cache that cannot be read or written costs only time."""
    folder = platformdirs.user_cache_path("orgatk") / "features"
    path = folder / f"{key}.npy"
    with suppress(OSError, ValueError, EOFError):
        features = np.load(path)
        log.info("The real images' features are from the cache")
        return features
    features, data = compute(), io.BytesIO()
    np.save(data, features)
    with suppress(OSError, OrgatkError):
        write_whole(path, data.getvalue())
        for old in sorted(folder.glob("*.npy"), key=lambda f: f.stat().st_mtime)[:-SETS_KEPT]:
            old.unlink()
    return features
