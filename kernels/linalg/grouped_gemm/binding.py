from upwarp._binding import Array, Shapes, Tensor, call, shapes_of


def grouped_gemm(
    a: Array,
    b: Array,
    sizes: Array,
    scale_a: Array | None = None,
    scale_b: Array | None = None,
    *,
    rung: str | None = None,
) -> Array:
    """Each group of `a`'s rows times `b[group].T`, in bfloat16. `sizes` (int32) counts each group's rows.

    `b` is (groups, N, K). If `a` is (rows, K) the groups follow one another, and if it is (groups, rows, K)
    each fills the front of its own part. The result's other rows are undefined. Inputs are bfloat16, or
    float8 with scales as in `gemm_fp8` that have their operand's rank.
    """
    return call("grouped_gemm", a, b, scale_a, scale_b, sizes, rung)


@shapes_of("grouped_gemm")
def _shapes(a: Tensor, b: Tensor, *_: object) -> Shapes:
    return [(*a.shape[:-1], b.shape[1])]
