from typing import Literal, TypeAlias

from upwarp._binding import Array, Shapes, Tensor, call, shapes_of

Part: TypeAlias = Literal["full", "lower", "upper"]


def trmm(
    a: Array, b: Array, *, a_part: Part = "lower", b_part: Part = "full", rung: str | None = None
) -> Array:
    """The product of two matrices, of which only the named parts count: by default `a.tril() @ b`."""
    return call("trmm", a, b, a_part, b_part, rung)


@shapes_of("trmm")
def _shapes(a: Tensor, b: Tensor, **_: object) -> Shapes:
    return [(a.shape[0], b.shape[1])]
