from upwarp._binding import Array, Context, Gradients, Tensor, call, gradients_of


def rope(
    input: Array,
    positions: Array | None = None,
    *,
    pairing: str,
    base: float = 10000.0,
    rotary_dim: int = 0,
    scaling: str = "unscaled",
    factor: float = 1.0,
    low_freq_factor: float = 1.0,
    high_freq_factor: float = 4.0,
    original_length: float = 8192.0,
    rung: str | None = None,
) -> Array:
    """Rotary position embedding of `[..., tokens, heads, head_dim]`, with float64's angles; differentiable.

    If the heads come before the tokens, pass `input.transpose(-2, -3)`: nothing is copied. `positions` (int32
    or int64) broadcasts to `[..., tokens]`, and is 0, 1, 2 ... if None. The first `rotary_dim` values of a
    head turn, or all for 0. `pairing` is "halves" (i with i + d/2) or "interleaved" (2i with 2i + 1).
    `scaling` is "unscaled", "linear" or "llama3", and the options after it are those of a model's
    `rope_scaling`.
    """
    stretch = scaling, factor, low_freq_factor, high_freq_factor, original_length
    return call("rope", input, positions, pairing, base, rotary_dim, *stretch, rung)


@gradients_of("rope", saving=("positions",))
def _gradients(ctx: Context, grad: Tensor, **options: object) -> Gradients:
    return [call("rope_backward", grad, *ctx.saved_tensors, *options.values(), None), None]
