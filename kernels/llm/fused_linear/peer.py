import torch.nn.functional as F
from torch import Tensor


def peer(
    x: Tensor, weight: Tensor, norm: Tensor | None, residual: Tensor | None, eps: float, gated: bool
) -> Tensor:
    if norm is not None:
        x = F.rms_norm(x, norm.shape, norm, eps)
    if not gated:
        return x @ weight.T if residual is None else residual.addmm(x, weight.T)
    gate, up = (x @ weight.T).chunk(2, -1)
    return F.silu(gate) * up


def peer_summed(
    x: Tensor, weight: Tensor, norm: Tensor | None, residual: Tensor | None, eps: float, gated: bool
) -> Tensor:
    """One row as a reduction, which the compiler fuses with the steps around it."""
    if len(x) > 1 or not gated or norm is None:
        return peer(x, weight, norm, residual, eps, gated)
    normalised = F.rms_norm(x, norm.shape, norm, eps).float()
    gate, up = ((half.float() * normalised).sum(-1) for half in weight.chunk(2))
    return (F.silu(gate) * up).to(x.dtype)[None]
