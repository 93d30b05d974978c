from torch import Tensor
from torch.nn import functional


def peer(x: Tensor, weight: Tensor, bias: Tensor, residual: Tensor | None, axes: int, eps: float) -> object:
    if residual is None:
        return functional.layer_norm(x, x.shape[-axes:], weight, bias, eps)
    total = x + residual
    return functional.layer_norm(total, x.shape[-axes:], weight, bias, eps), total
