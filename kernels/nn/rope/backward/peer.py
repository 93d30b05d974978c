"""The gradient is the forward pass with another table."""

from torch import Tensor

from kernels.nn.rope import peer as forward


def better_inputs(dy: Tensor) -> dict[str, Tensor]:
    return forward.better_inputs(dy)


def peer(dy: Tensor, positions: Tensor, pairing: str) -> Tensor:
    return forward.peer(dy, positions, pairing)


def peer_flipped(dy: Tensor, positions: Tensor, pairing: str) -> Tensor:
    return forward.peer_flipped(dy, positions, pairing)
