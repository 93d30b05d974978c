from upwarp._binding import (
    Array,
    Context,
    Gradients,
    Shapes,
    Tensor,
    call_for,
    call_updating,
    gradients_of,
    no_backward,
    shapes_of,
)


def _needs_gradient(*arrays: object) -> bool:
    return any([getattr(array, "requires_grad", False) for array in arrays])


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
    running = (running_mean, running_var)
    if _needs_gradient(*running):
        raise no_backward("batchnorm's running statistics")
    saves = _needs_gradient(input, weight, bias)
    arguments = (weight, bias, *running, training, momentum, eps, rung)
    if training and running_mean is not None:
        y: Array = call_updating(running, (True, saves, saves), "batchnorm", input, *arguments)[0]
    else:
        y = call_for((True, saves, saves), "batchnorm", input, *arguments)[0]
    return y


@shapes_of("batchnorm")
def _shapes(x: Tensor, *_: object, **__: object) -> Shapes:
    return [x.shape, *[x.shape[1:2]] * 4]


@shapes_of("batchnorm_backward")
def _backward_shapes(dy: Tensor, *_: object, **__: object) -> Shapes:
    return [dy.shape, dy.shape[1:2], dy.shape[1:2]]


@gradients_of("batchnorm", saving=("x", "mean", "inv_std", "weight"))
def _gradients(ctx: Context, dy: Tensor | None, *_: object, training: bool, **__: object) -> Gradients:
    """As in PyTorch, the statistics among the outputs are constants."""
    if dy is None:
        return []
    return call_for(ctx.needs[:3], "batchnorm_backward", dy, *ctx.saved_tensors, training, None)
