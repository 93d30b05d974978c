from torch import Tensor
from torch.nn import functional


def peer(
    x: Tensor,
    target: Tensor,
    negative: Tensor,
    labels: Tensor,
    kind: str,
    reduction: str,
) -> Tensor:
    """With the other options at their defaults, as on the scoreboard."""
    if kind == "cross_entropy":
        return functional.cross_entropy(x, labels, reduction=reduction)
    if kind == "triplet":
        return functional.triplet_margin_loss(x, target, negative, reduction=reduction)
    return {"mse": functional.mse_loss}[kind](x, target, reduction=reduction)
