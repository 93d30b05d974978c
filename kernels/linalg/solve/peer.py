import torch
from torch import Tensor


def peer(a: Tensor, b: Tensor) -> object:
    return torch.linalg.solve_ex(a, b)
