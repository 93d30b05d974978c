from upwarp._binding import Array, Shapes, Tensor, call_for, shapes_of


def solve(A: Array, B: Array, *, rung: str | None = None) -> Array:
    """The X for which `A @ X` is `B`, in float32. `A` is `[..., n, n]`; `B` is `[..., n, k]` or `[..., n]`.

    Like `torch.linalg.solve`, but batches do not broadcast, and it does not wait for the GPU: a singular
    matrix gives NaN and no error.
    """
    x: Array = call_for((True, False), "solve", A, B, rung)[0]
    return x


def solve_ex(A: Array, B: Array, *, rung: str | None = None) -> tuple[Array, Array]:
    """`solve`, and an int32 for each matrix: 0, or the first step from 1 whose pivot was exactly zero. Like
    `torch.linalg.solve_ex`."""
    x, info = call_for((True, True), "solve", A, B, rung)
    return x, info


@shapes_of("solve")
def _shapes(a: Tensor, b: Tensor) -> Shapes:
    return [b.shape, a.shape[:-2]]
