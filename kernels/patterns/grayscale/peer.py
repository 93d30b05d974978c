import torch
from torch import Tensor


def peer(x: Tensor) -> Tensor:
    red, green, blue = x[..., :3].int().unbind(-1)
    return ((299 * red + 587 * green + 114 * blue + 500) // 1000).to(torch.uint8)
