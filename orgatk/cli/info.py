def info() -> None:
    """Say what is in image files."""
    raise NotImplementedError
