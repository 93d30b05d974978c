from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten


def peer(dy: Tensor, x: Tensor, up: Tensor | None, kind: str) -> Any:
    """The kernels that autograd runs, for the kinds on the scoreboard."""
    if up is not None:
        return aten.silu_backward(dy * up, x), dy * aten.silu(x)
    return aten.gelu_backward(dy, x, approximate={"gelu": "none", "gelu_tanh": "tanh"}[kind])
