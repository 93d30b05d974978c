from torch import Tensor


def peer(a: Tensor, b: Tensor, upper: bool) -> Tensor:
    lower = a.T if upper else a
    return (lower.tril() + lower.tril(-1).T) @ b
