import torch
from torch import Tensor


def peer(x: Tensor, kind: str, axis: int, exclusive: bool) -> object:
    through = getattr(torch, f"cum{kind}")(x, axis, dtype=x.dtype)
    return (through - x if kind == "sum" else through / x) if exclusive else through
