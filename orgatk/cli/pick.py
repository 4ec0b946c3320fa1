def pick() -> None:
    """Not built yet."""
    raise NotImplementedError
