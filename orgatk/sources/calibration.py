"""Pixel sizes and intervals, however a file spells their units."""

import html
import math
import re
import unicodedata

MICRONS_IN = {"å": 1e-4, "nm": 1e-3, "um": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6, "in": 25400.0}
SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
PRINTING_DPI = 72, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 400, 600, 720, 1200
_SHORT_FORMS = {
    r"^(microns?|u|μ)$": "um",
    r"^(micro|μ)": "u",
    r"^nano": "n",
    r"^milli": "m",
    r"^centi": "c",
    r"met(er|re)s?$": "m",
    r"^inch(es)?$": "in",
    r"^[aå]ngstr[oö]ms?$": "å",
    r"sec(ond)?s?$": "s",
    r"^min(ute)?s?$": "min",
    r"^h(ou)?rs?$": "h",
    r"^days?$": "d",
}


def microns(across: float | None, down: float | None, unit: str | None = "um") -> float | None:
    """A pixel's side, or None if it is unknown, not square, or only a printing resolution."""
    size = (across or 0) * MICRONS_IN.get(_short(unit), 0)
    if not (across and 0 < size < math.inf and math.isclose(across, down or across, rel_tol=0.01)):
        return None
    dpi = MICRONS_IN["in"] / size
    return None if any(math.isclose(dpi, d, rel_tol=2e-4) for d in PRINTING_DPI) else _tidy(size)


def seconds(interval: float | None, unit: str | None = "s") -> float | None:
    length = (interval or 0) * SECONDS_IN.get(_short(unit), 0)
    return _tidy(length) if 0 < length < math.inf else None


def _tidy(value: float) -> float:
    """0.1, where a change of unit gives 0.09999999999999999."""
    return float(f"{value:.12g}")


def _short(unit: str | None) -> str:
    """ImageJ writes µ as a Java escape, and there are two letters µ in Unicode."""
    text = html.unescape(str(unit or "")).strip().lower()
    text = re.sub(r"\\u([0-9a-f]{4})", lambda match: chr(int(match[1], 16)), text)
    text = unicodedata.normalize("NFKC", text).lower().rstrip(".")
    for long, short in _SHORT_FORMS.items():
        text = re.sub(long, short, text)
    return text
