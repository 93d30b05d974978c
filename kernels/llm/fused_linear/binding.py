from upwarp._binding import Array, Shapes, Tensor, call_for, shapes_of


def fused_linear(
    input: Array,
    weight: Array,
    scales: Array | None = None,
    norm: Array | None = None,
    bias: Array | None = None,
    residual: Array | None = None,
    *,
    eps: float = 1e-5,
    gated: bool = False,
    rung: str | None = None,
) -> Array:
    """`scales * (rms_norm(input, norm) @ weight.T) + bias + residual`, for the few rows of a decoding step.

    `input` is (rows, K) in float16 or bfloat16. `weight` is like it, or float8_e4m3fn with the float32
    `scales` (N, 1) that `quantize` gives for each row. With `gated`, the two halves of the sums go through
    SwiGLU before the residual is added. The form that writes a KV cache is `uw_fused_linear_qkv`, in C.
    """
    inputs, options = (
        (weight, scales, norm, bias, residual, None, None, None),
        (eps, gated, False, False, 1, 1, 1),
    )
    y: Array = call_for((True, False, False), "fused_linear", input, *inputs, *options, rung)[0]
    return y


@shapes_of("fused_linear")
def _shapes(x: Tensor, weight: Tensor, *_: object, gated: bool, **__: object) -> Shapes:
    return [(x.shape[0], weight.shape[0] // 2 if gated else weight.shape[0]), (), ()]
