from torch import Tensor
from torch.nn import functional

OTHER_NAMES = {"hard_sigmoid": "hardsigmoid", "swish": "silu"}


def peer(x: Tensor, up: Tensor | None, kind: str) -> Tensor:
    if up is not None:
        return functional.silu(x) * up
    if kind == "gelu_tanh":
        return functional.gelu(x, approximate="tanh")
    y: Tensor = getattr(functional, OTHER_NAMES.get(kind, kind))(x)
    return y
