import torch
from torch import Tensor


def peer(dy: Tensor, x: Tensor, mean: Tensor, rstd: Tensor, weight: Tensor) -> object:
    """Over the last axis. The bias is needed only for its shape."""
    return torch.ops.aten.native_layer_norm_backward(
        dy, x, weight.shape, mean[..., None], rstd[..., None], weight, weight, [True] * 3
    )
