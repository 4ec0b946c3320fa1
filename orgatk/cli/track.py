def track() -> None:
    """Give each organoid one id through time."""
    raise NotImplementedError
