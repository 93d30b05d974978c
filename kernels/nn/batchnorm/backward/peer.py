import torch
from torch import Tensor


def peer(
    dy: Tensor, x: Tensor, mean: Tensor, inv_std: Tensor, weight: Tensor | None, training: bool
) -> object:
    """PyTorch's own kernels. In inference it reads running statistics, which cost the same as any others."""
    running = (None, None) if training else (mean, inv_std)
    return torch.ops.aten.native_batch_norm_backward(
        dy, x, weight, *running, mean, inv_std, training, 1e-5, [True, True, True]
    )
