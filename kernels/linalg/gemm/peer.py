from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "swish": F.silu,
}


def peer(
    a: Tensor,
    b: Tensor,
    c: Tensor | None,
    alpha: float,
    beta: float,
    transpose_a: bool,
    transpose_b: bool,
    activation: str,
) -> Tensor:
    a, b = a.mT if transpose_a else a, b.mT if transpose_b else b
    if c is not None:
        d = (torch.addmm if a.dim() == 2 else torch.baddbmm)(c, a, b, alpha=alpha, beta=beta)
    else:
        d = a @ b if alpha == 1 else alpha * (a @ b)
    return ACTIVATIONS[activation](d)
