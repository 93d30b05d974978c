import torch
from torch import Tensor

from kernels.nn.normalize import peer as forward


def peer(dy: Tensor, x: Tensor, norm: str, axis: int, eps: float) -> object:
    """Compiled, this keeps only the part of the forward pass that the gradient needs."""
    return torch.func.vjp(lambda x: forward.peer(x, norm, axis, eps), x)[1](dy)
