import torch
from torch import Tensor


def peer(x: Tensor, mask: Tensor | None, axis: int, log: bool, scale: float) -> Tensor:
    if scale != 1:
        x = x * scale
    if mask is not None:
        x = torch.where(mask, x, -torch.inf) if mask.dtype == torch.bool else x + mask
    return (torch.log_softmax if log else torch.softmax)(x, axis)
