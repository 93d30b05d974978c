from torch import Tensor
from torch.nn import functional


def peer(x: Tensor, norm: str, axis: int, eps: float) -> Tensor:
    if norm == "frobenius":
        return functional.normalize(x.flatten(), 2, 0, eps).view(x.shape)
    return functional.normalize(x, 1 if norm == "l1" else 2, axis, eps)
