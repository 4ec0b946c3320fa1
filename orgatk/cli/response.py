def response() -> None:
    """Fit dose-response curves."""
    raise NotImplementedError
