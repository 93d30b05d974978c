from upwarp._binding import Array, call


def softmax(input: Array, dim: int = -1, *, rung: str | None = None) -> Array:
    """`exp(input) / sum(exp(input))` along `dim`. Like `torch.softmax`."""
    return call("softmax", input, dim, False, rung)


def log_softmax(input: Array, dim: int = -1, *, rung: str | None = None) -> Array:
    """The logarithm of `softmax`, without its underflow, on the same rungs. Like `torch.log_softmax`."""
    return call("softmax", input, dim, True, rung)
