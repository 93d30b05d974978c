import torch
from torch import Tensor


def peer(x: Tensor, weights: Tensor, border: str = "zero") -> Tensor:
    """The weights' rank tells `filter1d` from `filter2d`."""
    convolve = torch.conv1d if weights.dim() == 1 else torch.conv2d
    batch = x.reshape(-1, 1, *x.shape[-weights.dim() :])
    if border == "zero":
        return convolve(batch, weights[None, None], padding="same").view(x.shape)
    margins = [margin for k in reversed(weights.shape) for margin in ((k - 1) // 2, k // 2)]
    return convolve(torch.nn.functional.pad(batch, margins, border), weights[None, None]).view(x.shape)
