import torch
from torch import Tensor


def peer(dy: Tensor, x: Tensor, rstd: Tensor, weight: Tensor) -> object:
    """Over the last axis."""
    return torch.ops.aten._fused_rms_norm_backward(dy, x, weight.shape, rstd[..., None], weight, [True] * 2)
