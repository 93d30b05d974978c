import torch
from torch import Tensor


def peer(x: Tensor, axis: int, log: bool) -> Tensor:
    return (torch.log_softmax if log else torch.softmax)(x, axis)
