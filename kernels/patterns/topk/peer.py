import torch
from torch import Tensor


def peer(x: Tensor, k: int, axis: int, largest: bool) -> object:
    return torch.topk(x, k, axis, largest)
