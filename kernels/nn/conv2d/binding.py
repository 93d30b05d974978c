from collections.abc import Sequence
from typing import Any

from upwarp._binding import Array, Context, Gradients, Shapes, Tensor, call, call_for, gradients_of, shapes_of

_Size = int | Sequence[int]


def _pair(name: str, size: _Size) -> tuple[int, int]:
    sizes = size if isinstance(size, Sequence) else [size]
    if len(sizes) not in (1, 2):
        raise ValueError(f"conv2d: {name} is {size}; expected one number or two")
    return sizes[0], sizes[-1]


def _named_padding(name: str, weight: Any, stride: tuple[int, int], dilation: tuple[int, int]) -> list[int]:
    if name == "valid":
        return [0, 0]
    if name != "same":
        raise ValueError(f'conv2d: padding is "{name}"; expected "valid", "same" or numbers')
    if stride != (1, 1):
        raise ValueError(f'conv2d: stride is {stride}; expected 1, since padding is "same"')
    reaches = [step * (taps - 1) for step, taps in zip(dilation, weight.shape[-2:], strict=False)]
    if any(reach % 2 for reach in reaches):
        raise ValueError(
            'conv2d: padding is "same", but a window of even span needs more on one side; pad x first'
        )
    return [reach // 2 for reach in reaches]


def conv2d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: _Size = 1,
    padding: _Size | str = 0,
    dilation: _Size = 1,
    groups: int = 1,
    *,
    rung: str | None = None,
) -> Array:
    """Slides filters over `[N, C, H, W]` or `[C, H, W]`, summing in float32 and never in TF32. Like
    `torch.nn.functional.conv2d`; differentiable.

    The result is channels-last if `input` or `weight` is, and that is the faster layout for 16-bit floats.
    `padding="same"` needs a window of odd span, and a weight with a `shape` attribute.
    """
    steps, spacing = _pair("stride", stride), _pair("dilation", dilation)
    margins = _named_padding(padding, weight, steps, spacing) if isinstance(padding, str) else padding
    x: Any = input
    is_one_image = getattr(x, "ndim", 4) == 3
    window = *steps, *_pair("padding", margins), *spacing
    y: Any = call("conv2d", x[None] if is_one_image else x, weight, bias, *window, groups, rung)
    result: Array = y[0] if is_one_image else y
    return result


@shapes_of("conv2d")
def _shapes(x: Tensor, weight: Tensor, bias: object, **options: int) -> Shapes:
    def outputs(axis: int, name: str) -> int:
        span = options[f"dilation_{name}"] * (weight.shape[axis] - 1) + 1
        return (x.shape[axis] + 2 * options[f"padding_{name}"] - span) // options[f"stride_{name}"] + 1

    return [(x.shape[0], weight.shape[0], outputs(2, "h"), outputs(3, "w"))]


@shapes_of("conv2d_backward")
def _backward_shapes(dy: Tensor, x: Tensor, weight: Tensor, **_: object) -> Shapes:
    return [x.shape, weight.shape, weight.shape[:1]]


@gradients_of("conv2d", saving=("x", "weight"))
def _gradients(ctx: Context, dy: Tensor, **options: int) -> Gradients:
    return call_for(ctx.needs, "conv2d_backward", dy, *ctx.saved_tensors, *options.values(), None)
