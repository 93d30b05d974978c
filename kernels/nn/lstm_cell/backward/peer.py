from typing import Any

import torch
from torch import Tensor


def peer(gates: Tensor, c: Tensor, dh: Tensor, dnext_c: Tensor) -> Any:
    i, f, g, o = gates.chunk(4, -1)
    i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    squashed = (f * c + i * g).tanh()
    d = dnext_c + dh * o * (1 - squashed**2)
    parts = d * g * i * (1 - i), d * c * f * (1 - f), d * i * (1 - g**2), dh * squashed * o * (1 - o)
    return torch.cat(parts, -1), d * f


def peer_fused(gates: Tensor, c: Tensor, dh: Tensor, dnext_c: Tensor) -> Any:
    """The kernel behind `torch.nn.LSTMCell`. Our inputs stand in for what its forward pass saves."""
    return torch.ops.aten._thnn_fused_lstm_cell_backward_impl(dh, dnext_c, c, c, gates, False)[:2]
