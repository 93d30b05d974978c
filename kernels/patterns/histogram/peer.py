import torch
from torch import Tensor


def peer(x: Tensor, bins: int, low: float, high: float | None) -> Tensor:
    return torch.histc(
        x if x.is_floating_point() else x.int(), bins, low, low + bins if high is None else high
    )
