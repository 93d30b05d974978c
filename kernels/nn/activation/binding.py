from upwarp._binding import Array, Context, Gradients, Tensor, call, call_for, gradients_of


def activation(
    input: Array, kind: str, *, alpha: float | None = None, threshold: float = 20.0, rung: str | None = None
) -> Array:
    """The activation function of this name, for each element; differentiable.

    `alpha` is leaky_relu's slope, elu's scale or softplus's beta. At an infinity the result is the limit,
    where PyTorch's `gelu` and `silu` can give NaN. The next functions are its shorthands, as in
    `torch.nn.functional`.
    """
    return call("activation", input, None, kind, alpha, threshold, rung)


def relu(input: Array, *, rung: str | None = None) -> Array:
    """`max(x, 0)`; differentiable."""
    return activation(input, "relu", rung=rung)


def leaky_relu(input: Array, negative_slope: float = 0.01, *, rung: str | None = None) -> Array:
    """`x` above zero, and `negative_slope * x` below; differentiable."""
    return activation(input, "leaky_relu", alpha=negative_slope, rung=rung)


def elu(input: Array, alpha: float = 1.0, *, rung: str | None = None) -> Array:
    """`x` above zero, and `alpha * (exp(x) - 1)` below; differentiable."""
    return activation(input, "elu", alpha=alpha, rung=rung)


def selu(input: Array, *, rung: str | None = None) -> Array:
    """An ELU scaled to keep unit variance; differentiable."""
    return activation(input, "selu", rung=rung)


def gelu(input: Array, approximate: str = "none", *, rung: str | None = None) -> Array:
    """`x` times the normal distribution function; differentiable. `approximate` is "none" or "tanh"."""
    if approximate not in ("none", "tanh"):
        raise ValueError(f"gelu: approximate is {approximate!r}; expected 'none' or 'tanh'")
    return activation(input, "gelu" if approximate == "none" else "gelu_tanh", rung=rung)


def sigmoid(input: Array, *, rung: str | None = None) -> Array:
    """`1 / (1 + exp(-x))`; differentiable."""
    return activation(input, "sigmoid", rung=rung)


def hardsigmoid(input: Array, *, rung: str | None = None) -> Array:
    """`(x + 3) / 6`, clamped to [0, 1]; differentiable."""
    return activation(input, "hard_sigmoid", rung=rung)


def tanh(input: Array, *, rung: str | None = None) -> Array:
    """The hyperbolic tangent; differentiable."""
    return activation(input, "tanh", rung=rung)


def softplus(input: Array, beta: float = 1.0, threshold: float = 20.0, *, rung: str | None = None) -> Array:
    """`log(1 + exp(beta * x)) / beta`, or `x` where `beta * x` is over `threshold`; differentiable."""
    return activation(input, "softplus", alpha=beta, threshold=threshold, rung=rung)


def silu(input: Array, *, rung: str | None = None) -> Array:
    """`x * sigmoid(x)`, also called swish; differentiable."""
    return activation(input, "swish", rung=rung)


def swiglu(gate: Array, up: Array, *, rung: str | None = None) -> Array:
    """`silu(gate) * up` in one pass; differentiable. The halves from `x.chunk(2, -1)` need no copy."""
    return call("activation", gate, up, "swiglu", None, 20.0, rung)


@gradients_of("activation", saving=("x", "up"))
def _gradients(ctx: Context, grad: Tensor, *, kind: str, alpha: float | None, threshold: float) -> Gradients:
    return call_for(ctx.needs, "activation_backward", grad, *ctx.saved_tensors, kind, alpha, threshold, None)
