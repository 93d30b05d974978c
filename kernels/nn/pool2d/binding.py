from collections.abc import Sequence
from typing import Any, Literal, overload

from upwarp._binding import Array, Context, Gradients, Shapes, Tensor, call, call_for, gradients_of, shapes_of

_Size = int | Sequence[int]


def _pair(name: str, size: _Size) -> tuple[int, int]:
    if not isinstance(size, Sequence):
        return size, size
    if len(size) not in (1, 2):
        raise ValueError(f"pool2d: {name} is {size}; expected one number or two")
    return size[0], size[-1]


def _window(kernel_size: _Size, stride: _Size | None, padding: _Size, dilation: _Size) -> tuple[int, ...]:
    """In the descriptor's order."""
    kernel = _pair("kernel_size", kernel_size)
    steps = kernel if stride is None or stride in ([], ()) else _pair("stride", stride)
    return *steps, *_pair("padding", padding), *_pair("dilation", dilation), *kernel


def _pool(x: Any, wants_indices: bool, *options: object) -> tuple[Any, ...]:
    if getattr(x, "ndim", 4) != 3:
        return call_for((True, wants_indices), "pool2d", x, *options)
    return tuple([None if y is None else y[0] for y in _pool(x[None], wants_indices, *options)])


@overload
def max_pool2d(
    input: Array,
    kernel_size: _Size,
    stride: _Size | None = ...,
    padding: _Size = ...,
    dilation: _Size = ...,
    ceil_mode: bool = ...,
    return_indices: Literal[False] = ...,
    *,
    rung: str | None = ...,
) -> Array: ...
@overload
def max_pool2d(
    input: Array,
    kernel_size: _Size,
    stride: _Size | None = ...,
    padding: _Size = ...,
    dilation: _Size = ...,
    ceil_mode: bool = ...,
    *,
    return_indices: Literal[True],
    rung: str | None = ...,
) -> tuple[Array, Array]: ...
def max_pool2d(
    input: Array,
    kernel_size: _Size,
    stride: _Size | None = None,
    padding: _Size = 0,
    dilation: _Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    rung: str | None = None,
) -> Array | tuple[Array, Array]:
    """The maximum of each window of `[N, C, H, W]` or `[C, H, W]`. Like `torch.nn.functional.max_pool2d`;
    differentiable. A channels-last input gives a channels-last result."""
    wants_indices = return_indices or getattr(input, "requires_grad", False)
    window = _window(kernel_size, stride, padding, dilation)
    y: Array
    y, indices = _pool(input, wants_indices, *window, "max", ceil_mode, True, 0, rung)
    return (y, indices) if return_indices else y


def avg_pool2d(
    input: Array,
    kernel_size: _Size,
    stride: _Size | None = None,
    padding: _Size = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    dilation: _Size = 1,
    rung: str | None = None,
) -> Array:
    """The average of each window. Like `torch.nn.functional.avg_pool2d`, with dilation; differentiable."""
    if divisor_override == 0:
        raise ValueError("pool2d: divisor_override is 0; expected another number, or None")
    window = _window(kernel_size, stride, padding, dilation)
    y: Array = _pool(input, False, *window, "avg", ceil_mode, count_include_pad, divisor_override or 0, rung)[
        0
    ]
    return y


def _windows_along(length: int, axis: str, options: dict[str, Any]) -> int:
    taps, padding, dilation = (options[f"{name}_{axis}"] for name in ("kernel", "padding", "dilation"))
    stride: int = options[f"stride_{axis}"] or taps
    # ceil_mode lets a window hang over the end by less than a stride, if it starts before the padding.
    span = dilation * (taps - 1) + 1
    overhang = min(stride - 1, span - 1 - padding) if options["ceil_mode"] else 0
    room: int = length + 2 * padding - span + overhang
    return room // stride + 1


@shapes_of("pool2d")
def _shapes(x: Tensor, **options: Any) -> Shapes:
    n, c, h, w = x.shape
    return [(n, c, _windows_along(h, "h", options), _windows_along(w, "w", options))] * 2


@shapes_of("pool2d_backward")
def _backward_shapes(dy: Tensor, x: Tensor, indices: object, **_: object) -> Shapes:
    return [x.shape]


@gradients_of("pool2d", saving=("x", "indices"))
def _gradients(ctx: Context, dy: Tensor, _: object, **options: Any) -> Gradients:
    x, indices = ctx.saved_tensors
    if indices is None and options["mode"] == "max":
        indices = _pool(x.detach(), True, *options.values(), None)[1]
    return [call("pool2d_backward", dy, x, indices, *options.values(), None)]
