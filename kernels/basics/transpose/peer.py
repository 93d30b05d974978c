from torch import Tensor


def peer(x: Tensor) -> Tensor:
    return x.transpose(-1, -2).contiguous()
