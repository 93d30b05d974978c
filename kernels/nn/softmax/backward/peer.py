import torch
from torch import Tensor


def peer(dy: Tensor, y: Tensor, axis: int, log: bool, scale: float) -> Tensor:
    backward = torch._log_softmax_backward_data if log else torch._softmax_backward_data
    dx = backward(dy, y, axis, dy.dtype)
    return dx if scale == 1 else dx * scale
