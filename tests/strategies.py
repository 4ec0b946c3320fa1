"""Random masks for the property-based tests."""

import numpy as np
from hypothesis import strategies as st

from orgatk.data.mask import Mask

HEIGHT, WIDTH = 20, 30


@st.composite
def masks(draw):
    """Speckled, so that they have holes, islands and parts that meet at a corner."""
    left, top = draw(st.integers(0, WIDTH - 1)), draw(st.integers(0, HEIGHT - 1))
    shape = draw(st.integers(1, HEIGHT - top)), draw(st.integers(1, WIDTH - left))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    pixels = rng.random(shape) < draw(st.sampled_from([0.3, 0.6, 0.9, 1]))
    pixels[0, 0] = True
    return Mask.trimmed(pixels, left, top)


mask_lists = st.lists(masks(), min_size=1, max_size=5)
