"""Colours that tell neighbouring numbers apart."""

import colorsys

GOLDEN_TURN = 0.618


def colour(number: int) -> tuple[int, ...]:
    """Red, green and blue, up to 255."""
    return tuple(
        round(255 * part) for part in colorsys.hsv_to_rgb(number * GOLDEN_TURN % 1, 0.8, 1)
    )


def hex_colour(number: int) -> str:
    return f"#{bytes(colour(number)).hex()}"
