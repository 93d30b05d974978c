import torch
from torch import Tensor


def peer(x: Tensor, format: str, per: str) -> tuple[Tensor, Tensor]:
    """For sides that are whole tiles."""
    dtype = torch.float8_e4m3fn if format == "e4m3" else torch.float8_e5m2
    rows, columns = x.shape
    height, width = {"tensor": x.shape, "row": (1, columns), "group": (1, 128), "block": (128, 128)}[per]
    tiles = x.float().view(rows // height, height, columns // width, width)
    scales = tiles.abs().amax((1, 3), keepdim=True).clamp(min=1e-12) / torch.finfo(dtype).max
    return (tiles / scales).to(dtype).view(x.shape), scales
