from collections.abc import Callable

from upwarp._binding import Array, Shapes, Tensor, call, new_preparation, shapes_of


def spmv(values: Array, offsets: Array, columns: Array, x: Array, *, rung: str | None = None) -> Array:
    """A sparse matrix in CSR form times the vector `x`, in float32.

    `offsets` and `columns` are int32 or int64: PyTorch's `crow_indices()` and `col_indices()`, or SciPy's
    `indptr` and `indices`. A row's columns may be in any order, and repeated ones add up.
    """
    return call("spmv", values, offsets, columns, x, rung)


def prepare_spmv(values: Array, offsets: Array, columns: Array) -> Callable[[Array], Array]:
    """`spmv` with this matrix, as a function of `x`, for a matrix that is used many times.

    Its first call waits, while it checks the matrix and copies it to a faster format. The arrays must not
    change after that. It can then be captured in a CUDA graph, but `torch.compile` cannot trace it.
    """
    preparation = new_preparation()
    return lambda x: call("spmv", values, offsets, columns, x, preparation)


@shapes_of("spmv")
def _shapes(values: object, offsets: Tensor, *_: object) -> Shapes:
    return [(offsets.shape[0] - 1,)]
