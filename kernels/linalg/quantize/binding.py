from upwarp._binding import Array, Shapes, Tensor, call_for, shapes_of


def quantize(
    input: Array,
    per: str = "row",
    *,
    format: str = "e4m3",
    scale: float | None = None,
    rung: str | None = None,
) -> tuple[Array, Array]:
    """`(y, scales)` in FP8 and float32, such that `[..., rows, columns]` is about `y * scales`.

    A scale is shared `per` "tensor", "row", "group" (1x128) or "block" (128x128). It maps the largest finite
    size there to the largest of the `format`, "e4m3" or "e5m2", and is 1 for zeros. A given `scale` is used
    everywhere. `y` is PyTorch's conversion of `input.float() / scales`, but what is too large saturates.
    """
    y, scales = call_for((True, True), "quantize", input, format, per, scale, rung)
    return y, scales


@shapes_of("quantize")
def _shapes(x: Tensor, *, per: str, **_: object) -> Shapes:
    *batch, rows, columns = x.shape
    down, across = (
        (rows + 127) // 128 if per == "block" else rows,
        1 if per == "row" else (columns + 127) // 128,
    )
    return [x.shape, [1] * x.dim() if per == "tensor" else [*batch, down, across]]
