from typing import Literal

from upwarp._binding import Array, Context, Gradients, Tensor, call, gradients_of

_NORMS: dict[object, str] = {1: "l1", 2: "l2", "fro": "frobenius"}


def normalize(
    input: Array,
    p: float | Literal["fro"] = 2.0,
    dim: int = 1,
    eps: float = 1e-12,
    *,
    rung: str | None = None,
) -> Array:
    """`input / max(norm, eps)`, with the L1 or L2 norm along `dim`. Like `torch.nn.functional.normalize`;
    differentiable.

    With `p="fro"` the norm is that of the whole tensor, and `dim` is not used.
    """
    if p not in _NORMS:
        raise ValueError(f"normalize: p is {p!r}; expected 1, 2 or 'fro'")
    return call("normalize", input, _NORMS[p], dim, eps, rung)


@gradients_of("normalize", saving=("x",))
def _gradients(ctx: Context, grad: Tensor, *, norm: str, axis: int, eps: float) -> Gradients:
    return [call("normalize_backward", grad, *ctx.saved_tensors, norm, axis, eps, None)]
