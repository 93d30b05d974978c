from torch import Tensor, max_pool2d
from torch.nn import functional


def peer(
    x: Tensor,
    mode: str,
    kernel_h: int,
    kernel_w: int,
    stride_h: int | None,
    stride_w: int | None,
    padding_h: int,
    padding_w: int,
    dilation_h: int,
    dilation_w: int,
    ceil_mode: bool,
    count_include_pad: bool,
    outputs: tuple[str, ...],
) -> object:
    window = (kernel_h, kernel_w), (stride_h or kernel_h, stride_w or kernel_w), (padding_h, padding_w)
    if mode == "avg":
        return functional.avg_pool2d(x, *window, ceil_mode, count_include_pad)
    pool = functional.max_pool2d_with_indices if "indices" in outputs else max_pool2d
    return pool(x, *window, (dilation_h, dilation_w), ceil_mode)
