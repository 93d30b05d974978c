"""What the bindings of layernorm and rmsnorm share."""

from collections.abc import Sequence


def trailing_axes(op: str, array: object, normalized_shape: int | Sequence[int]) -> int:
    """How many axes PyTorch's `normalized_shape` stands for."""
    wanted = tuple(normalized_shape) if isinstance(normalized_shape, Sequence) else (normalized_shape,)
    shape = tuple(getattr(array, "shape", wanted))  # a bare DLPack array does not say
    if not wanted or shape[-len(wanted) :] != wanted:
        raise ValueError(
            f"{op}: normalized_shape is {list(wanted)}; expected the end of x's shape {list(shape)}"
        )
    return len(wanted)


def need_statistics(*arrays: object) -> bool:
    """Only a backward pass reads them."""
    return any(getattr(array, "requires_grad", False) for array in arrays)
