import torch
from torch import Tensor


def peer(x: Tensor, kind: str, axis: int | None, keepdim: bool) -> object:
    function = getattr(torch, {"min": "amin", "max": "amax"}.get(kind, kind))
    return function(x) if axis is None else function(x, axis, keepdim)
