import torch
from torch import Tensor


def peer(weight: Tensor, indices: Tensor) -> Tensor:
    return torch.embedding(weight, indices)
