import torch
from torch import Tensor

from kernels.patterns.sort import peer as sorting


def peer(a: Tensor, b: Tensor, a_values: Tensor | None, b_values: Tensor | None, descending: bool) -> object:
    """PyTorch has no merge, so its users sort."""
    values = None if a_values is None or b_values is None else torch.cat([a_values, b_values])
    return sorting.peer(torch.cat([a, b]), values, 0, descending)
