from typing import cast

from upwarp._binding import Array, Shapes, Tensor, call, shapes_of


def compact(input: Array, mask: Array, *, rung: str | None = None) -> tuple[Array, Array]:
    """`values, count`, where `values[:count]` is `input[mask]`, for any dtype and a mask of the same shape.

    `values` is as long as the input has elements, and `count` stays on the GPU, so nothing waits.
    """
    return cast("tuple[Array, Array]", call("compact", input, mask, rung))


@shapes_of("compact")
def _shapes(x: Tensor, mask: Tensor) -> Shapes:
    return [(x.numel(),), ()]
