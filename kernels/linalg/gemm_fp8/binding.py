from upwarp._binding import Array, Shapes, Tensor, call, shapes_of


def gemm_fp8(a: Array, b: Array, scale_a: Array, scale_b: Array, *, rung: str | None = None) -> Array:
    """`(a * scale_a) @ (b * scale_b).T` in bfloat16, for `a` (M, K) and `b` (N, K) of one float8 dtype.

    A scale is float32. It has one element, one for each row (as a column), or one for each block: 1 x 128 of
    `a` and 128 x 128 of `b`.
    """
    return call("gemm_fp8", a, b, scale_a, scale_b, rung)


@shapes_of("gemm_fp8")
def _shapes(a: Tensor, b: Tensor, *_: object) -> Shapes:
    return [(a.shape[0], b.shape[0])]
