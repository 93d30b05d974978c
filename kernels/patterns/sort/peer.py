from torch import Tensor


def peer(x: Tensor, values: Tensor | None, axis: int, descending: bool) -> object:
    keys, indices = x.sort(dim=axis, descending=descending, stable=True)
    return keys, indices if values is None else values.gather(axis, indices)
