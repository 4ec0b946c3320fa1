def measure() -> None:
    """Not built yet."""
    raise NotImplementedError
