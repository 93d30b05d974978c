from typing import cast

from upwarp._binding import Array, Shapes, Tensor, call, shapes_of


def topk(
    input: Array, k: int, dim: int = -1, largest: bool = True, *, rung: str | None = None
) -> tuple[Array, Array]:
    """The first `k` keys and indices that `sort` gives. Like `torch.topk`; ties go to the lowest index."""
    return cast("tuple[Array, Array]", call("topk", input, k, dim, largest, rung))


@shapes_of("topk")
def _shapes(x: Tensor, *, k: int, axis: int, **_: object) -> Shapes:
    return [[k if i == axis % x.dim() else n for i, n in enumerate(x.shape)]] * 2
