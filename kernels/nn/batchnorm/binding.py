from typing import Any

from upwarp._binding import (
    Array,
    Context,
    Gradients,
    Shapes,
    Tensor,
    call_for,
    gradients_of,
    no_backward,
    shapes_of,
)


def _update(running: Any, new: Any) -> None:
    """A copy, since PyTorch's compiler and autograd want ops that change none of their inputs."""
    running[...] = new.detach() if hasattr(new, "detach") else new


def batch_norm(
    input: Array,
    running_mean: Array | None,
    running_var: Array | None,
    weight: Array | None = None,
    bias: Array | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    rung: str | None = None,
) -> Array:
    """Normalises each channel of `[N, C, ...]`. Like `torch.nn.functional.batch_norm`; differentiable.

    Training updates the running statistics in place. They, `weight` and `bias` are float32 or have the
    input's dtype. A channels-last input gives a channels-last result.
    """
    tensors = (input, weight, bias, running_mean, running_var)
    saves = any([getattr(tensor, "requires_grad", False) for tensor in tensors])
    updates = training and running_mean is not None
    y: Array
    y, _, _, new_mean, new_var = call_for(
        (True, saves, saves, updates, updates), "batchnorm", *tensors, training, momentum, eps, rung
    )
    if updates:
        _update(running_mean, new_mean)
        _update(running_var, new_var)
    return y


@shapes_of("batchnorm")
def _shapes(x: Tensor, *_: object, **__: object) -> Shapes:
    return [x.shape, *[x.shape[1:2]] * 4]


@shapes_of("batchnorm_backward")
def _backward_shapes(dy: Tensor, *_: object, **__: object) -> Shapes:
    return [dy.shape, dy.shape[1:2], dy.shape[1:2]]


@gradients_of("batchnorm", saving=("x", "mean", "inv_std", "weight"))
def _gradients(
    ctx: Context, dy: Tensor | None, *others: Tensor | None, training: bool, **_: object
) -> Gradients:
    if any(ctx.needs[3:]) or any(grad is not None for grad in others):
        raise no_backward("batchnorm's statistics")
    return call_for(ctx.needs[:3], "batchnorm_backward", dy, *ctx.saved_tensors, training, None)
