from torch import Tensor


def peer(x: Tensor, mask: Tensor) -> Tensor:
    """`x[mask]` waits for its count, so no graph can hold it."""
    return x.new_empty(len(x) + 1).scatter_(0, mask.cumsum(0) * mask, x)[1:]
