from typing import Any

import torch
from torch import Tensor


def peer(
    gates: Tensor, c: Tensor, hidden_gates: Tensor | None, bias: Tensor | None, outputs: tuple[str, ...]
) -> Any:
    for term in (hidden_gates, bias):
        gates = gates if term is None else gates + term
    i, f, g, o = gates.chunk(4, -1)
    next_c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    return o.sigmoid() * next_c.tanh(), next_c, gates if "summed" in outputs else None


@torch.compiler.disable  # type: ignore[untyped-decorator]  # it cannot be traced without biases
def peer_fused(gates: Tensor, c: Tensor, hidden_gates: Tensor, bias: Tensor | None) -> Any:
    """The kernel behind `torch.nn.LSTMCell`. It takes two biases or none, and always saves its gates."""
    return torch.ops.aten._thnn_fused_lstm_cell(gates, hidden_gates, c, bias, bias)
