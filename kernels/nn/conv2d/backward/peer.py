from collections.abc import Collection

import torch
from torch import Tensor


def peer(
    dy: Tensor,
    x: Tensor,
    weight: Tensor,
    stride_h: int,
    stride_w: int,
    padding_h: int,
    padding_w: int,
    dilation_h: int,
    dilation_w: int,
    groups: int,
    outputs: Collection[str],
) -> object:
    window = [stride_h, stride_w], [padding_h, padding_w], [dilation_h, dilation_w]
    wanted = [name in outputs for name in ("dx", "dweight", "dbias")]
    return torch.ops.aten.convolution_backward(
        dy, x, weight, [weight.shape[0]], *window, False, [0, 0], groups, wanted
    )
