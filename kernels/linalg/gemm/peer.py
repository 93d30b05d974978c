import torch
from torch import Tensor


def peer(
    a: Tensor, b: Tensor, c: Tensor | None, alpha: float, beta: float, transpose_a: bool, transpose_b: bool
) -> Tensor:
    a, b = a.T if transpose_a else a, b.T if transpose_b else b
    if c is not None:
        return torch.addmm(c, a, b, alpha=alpha, beta=beta)
    return a @ b if alpha == 1 else alpha * (a @ b)
