from typing import cast

from upwarp._binding import Array, Shapes, Tensor, call, shapes_of


def merge(a: Array, b: Array, descending: bool = False, *, rung: str | None = None) -> Array:
    """Two vectors that are in the order of `sort`, as one. Of equal keys, those of `a` come first."""
    return cast("tuple[Array, None]", call("merge", a, b, None, None, descending, rung))[0]


def merge_pairs(
    a: Array, b: Array, a_values: Array, b_values: Array, descending: bool = False, *, rung: str | None = None
) -> tuple[Array, Array]:
    """The keys as `merge` gives them, and their values (of 4 or 8 bytes) in the same order."""
    return cast("tuple[Array, Array]", call("merge", a, b, a_values, b_values, descending, rung))


@shapes_of("merge")
def _shapes(a: Tensor, b: Tensor, *values: object, **_: object) -> Shapes:
    return [(a.shape[0] + b.shape[0],)] * 2
