from upwarp._binding import (
    Array,
    Context,
    Gradients,
    Shapes,
    Tensor,
    call,
    gradients_of,
    shapes_of,
    unbroadcast,
)


def gemm(
    mat1: Array,
    mat2: Array,
    input: Array | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transpose_a: bool = False,
    transpose_b: bool = False,
    rung: str | None = None,
) -> Array:
    """`alpha * mat1 @ mat2 + beta * input`, summed in float32 and never in TF32; differentiable.

    `transpose_a` and `transpose_b` use `mat1` and `mat2` transposed, as a transposed view would. `input` is
    not read when `beta` is 0. The next two are its shorthands.
    """
    return call("gemm", mat1, mat2, input, alpha, beta, transpose_a, transpose_b, "none", "f32", rung)


def mm(input: Array, mat2: Array, *, rung: str | None = None) -> Array:
    """The product of two matrices. Like `torch.mm`; differentiable."""
    return call("gemm", input, mat2, None, 1.0, 1.0, False, False, "none", "f32", rung)


def addmm(
    input: Array, mat1: Array, mat2: Array, *, beta: float = 1.0, alpha: float = 1.0, rung: str | None = None
) -> Array:
    """`beta * input + alpha * mat1 @ mat2`. Like `torch.addmm`; differentiable."""
    return call("gemm", mat1, mat2, input, alpha, beta, False, False, "none", "f32", rung)


@shapes_of("gemm")
def _shapes(a: Tensor, b: Tensor, c: object, *, transpose_a: bool, transpose_b: bool, **_: object) -> Shapes:
    return [(a.shape[transpose_a], b.shape[not transpose_b])]


@gradients_of("gemm", saving=("a", "b"))
def _gradients(
    ctx: Context, grad: Tensor, *, alpha: float, beta: float, transpose_a: bool, transpose_b: bool, **_: object
) -> Gradients:
    def product(left: Tensor, right: Tensor, flip: bool) -> Tensor:
        return gemm(right.mT, left.mT, alpha=alpha) if flip else gemm(left, right, alpha=alpha)

    a, b = ctx.saved_tensors
    needs_a, needs_b, needs_c = ctx.needs
    return [
        product(grad, b if transpose_b else b.mT, transpose_a) if needs_a else None,
        product(a if transpose_a else a.mT, grad, transpose_b) if needs_b else None,
        unbroadcast(grad, ctx.shapes[2], beta) if needs_c else None,
    ]
