from typing import Literal

from upwarp._binding import Array, Context, Gradients, Tensor, call, gradients_of

_NORMS: dict[object, str] = {1: "l1", 2: "l2", "fro": "l2"}


def normalize(
    input: Array,
    p: float | Literal["fro"] = 2.0,
    dim: int | None = 1,
    eps: float = 1e-12,
    *,
    rung: str | None = None,
) -> Array:
    """`input / max(norm, eps)`, with the L1 or L2 norm along `dim`. Like `torch.nn.functional.normalize`;
    differentiable.

    As in PyTorch, `p="fro"` is the L2 norm, and `dim=None` takes the L2 norm of the whole tensor.
    """
    if p not in _NORMS:
        raise ValueError(f"normalize: p is {p!r}; expected 1, 2 or 'fro'")
    if dim is not None:
        return call("normalize", input, _NORMS[p], dim, eps, rung)
    if p == 1:
        raise ValueError("normalize: dim is None; expected a dimension, since p is 1: flatten the input")
    return call("normalize", input, "frobenius", 0, eps, rung)


@gradients_of("normalize", saving=("x",))
def _gradients(ctx: Context, grad: Tensor, *, norm: str, axis: int, eps: float) -> Gradients:
    return [call("normalize_backward", grad, *ctx.saved_tensors, norm, axis, eps, None)]
