from torch import Tensor
from torch.nn import functional


def peer(x: Tensor, weight: Tensor, residual: Tensor | None, axes: int) -> object:
    if residual is None:
        return functional.rms_norm(x, x.shape[-axes:], weight)
    total = x + residual
    return functional.rms_norm(total, x.shape[-axes:], weight), total
