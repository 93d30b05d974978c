from upwarp._binding import Array, Shapes, Tensor, call, shapes_of


def gemv(
    mat: Array,
    vec: Array,
    scales: Array | None = None,
    input: Array | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    rung: str | None = None,
) -> Array:
    """`alpha * scales * (mat @ vec) + beta * input`, summed in float32. `mat` may be a transposed view.

    `mat` is like `vec`, or FP8 beside a 16-bit `vec`. `scales` is float32, either one or `[rows, 1]`, as
    `quantize` gives it. With int8 in both, the sum is exact, and the result is int32, or float32 if there are
    `scales`. The next two are its shorthands.
    """
    return call("gemv", mat, vec, scales, input, alpha, beta, False, rung)


def mv(input: Array, vec: Array, *, rung: str | None = None) -> Array:
    """The product of a matrix and a vector. Like `torch.mv`."""
    return gemv(input, vec, rung=rung)


def addmv(
    input: Array, mat: Array, vec: Array, *, beta: float = 1.0, alpha: float = 1.0, rung: str | None = None
) -> Array:
    """`beta * input + alpha * mat @ vec`. Like `torch.addmv`, but `input` does not broadcast."""
    return gemv(mat, vec, None, input, alpha=alpha, beta=beta, rung=rung)


@shapes_of("gemv")
def _shapes(a: Tensor, *_: object, transpose: bool, **__: object) -> Shapes:
    return [(a.shape[transpose],)]
