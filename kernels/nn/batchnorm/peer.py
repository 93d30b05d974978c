from torch import Tensor
from torch.nn import functional


def peer(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    return functional.batch_norm(x, running_mean, running_var, weight, bias, training, momentum, eps)
