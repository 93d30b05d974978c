from upwarp._binding import Array, Shapes, Tensor, call, shapes_of


def symm(a: Array, b: Array, *, upper: bool = False, rung: str | None = None) -> Array:
    """`a @ b` for a symmetric `a`, of which only the lower or the upper triangle is read."""
    return call("symm", a, b, upper, rung)


@shapes_of("symm")
def _shapes(a: Tensor, b: Tensor, **_: object) -> Shapes:
    return [b.shape]
