from torch import Tensor


def peer(a: Tensor, d: Tensor, side: str) -> Tensor:
    return a * (d[:, None] if side == "left" else d)
