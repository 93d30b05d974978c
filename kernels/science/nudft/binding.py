from collections.abc import Sequence

from upwarp._binding import (
    Array,
    Context,
    Gradients,
    Shapes,
    Tensor,
    call,
    gradients_of,
    no_backward,
    shapes_of,
)


def nudft_forward(image: Array, k: Array, *, rung: str | None = None) -> Array:
    """The samples `[m] = sum(image[n] * exp(-2j * pi * k[m] @ (n - shape // 2)))` over the voxels n.

    Complex numbers are float32 with a last axis of 2, as from `torch.view_as_real`. The image has one to
    three other axes, and `k` is [samples, that many], in cycles per voxel. `k` has no gradient.
    """
    return call("nudft", image, k, "forward", None, None, None, rung)


def nudft_adjoint(samples: Array, k: Array, shape: Sequence[int], *, rung: str | None = None) -> Array:
    """The adjoint of `nudft_forward`, not its inverse: an image of this shape, with a last axis of 2."""
    if not 1 <= len(shape) <= 3:
        raise ValueError(f"nudft: shape has {len(shape)} lengths; expected 1 to 3")
    return call("nudft", samples, k, "adjoint", *[None] * (3 - len(shape)), *shape, rung)


@shapes_of("nudft")
def _shapes(
    x: Tensor, k: Tensor, *, direction: str, planes: int | None, rows: int | None, columns: int | None
) -> Shapes:
    lengths = (
        [k.shape[0]] if direction == "forward" else [n for n in (planes, rows, columns) if n is not None]
    )
    return [(*lengths, 2)]


@gradients_of("nudft", saving=("k",))
def _gradients(context: Context, grad: Tensor, *, direction: str, **_: object) -> Gradients:
    if context.needs[1]:
        raise no_backward("nudft's k")
    (k,) = context.saved_tensors
    if direction == "forward":
        return nudft_adjoint(grad, k, context.shapes[0][:-1]), None
    return nudft_forward(grad, k), None
