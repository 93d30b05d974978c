from torch import Tensor


def peer(a: Tensor, x: Tensor, scales: Tensor | None, transpose: bool) -> Tensor:
    y = (a.T if transpose else a).to(x.dtype) @ x
    return y if scales is None else (y * scales.flatten()).to(x.dtype)


def peer_summed(a: Tensor, x: Tensor, scales: Tensor | None, transpose: bool) -> Tensor:
    """As a reduction, which the compiler fuses with the conversion of the weights."""
    y = ((a.T if transpose else a).float() * x.float()).sum(-1)
    return (y if scales is None else y * scales.flatten()).to(x.dtype)
