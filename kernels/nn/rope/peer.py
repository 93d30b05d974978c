"""Model code reads its cosines and sines from a table made beforehand, so that is not timed."""

import torch
from torch import Tensor


def better_inputs(x: Tensor) -> dict[str, Tensor]:
    return {"positions": torch.rand(2, *x.shape[:-2], 1, x.shape[-1] // 2, dtype=x.dtype, device=x.device)}


def peer(x: Tensor, positions: Tensor, pairing: str) -> Tensor:
    cos, sin = positions.unbind()
    axis = -2 if pairing == "halves" else -1
    a, b = x.unflatten(-1, (2, -1) if pairing == "halves" else (-1, 2)).unbind(axis)
    return torch.stack([a * cos - b * sin, a * sin + b * cos], axis).flatten(-2)


def peer_flipped(x: Tensor, positions: Tensor, pairing: str) -> Tensor:
    """The same as one product for all values, which the compiler may like better."""
    axis = -2 if pairing == "halves" else -1
    cos, sin = positions.unsqueeze(axis).unbind()
    pairs: Tensor = x.unflatten(-1, (2, -1) if pairing == "halves" else (-1, 2))
    return (pairs * cos + pairs.flip(axis) * torch.cat([-sin, sin], axis)).flatten(-2)
