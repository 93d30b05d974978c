import torch
from torch import Tensor

CAPTURABLE = False  # PyTorch may call MAGMA, which waits for the GPU


def peer(a: Tensor) -> object:
    return torch.linalg.inv_ex(a)
