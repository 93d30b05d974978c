import torch
from torch import Tensor


def peer(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride_h: int,
    stride_w: int,
    padding_h: int,
    padding_w: int,
    dilation_h: int,
    dilation_w: int,
    groups: int,
) -> Tensor:
    return torch.nn.functional.conv2d(
        x, weight, bias, (stride_h, stride_w), (padding_h, padding_w), (dilation_h, dilation_w), groups
    )
