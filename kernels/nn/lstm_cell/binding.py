from upwarp._binding import (
    Array,
    Context,
    Gradients,
    Shapes,
    Tensor,
    call,
    call_for,
    gradients_of,
    shapes_of,
    unbroadcast,
)


def lstm_cell(
    gates: Array,
    c: Array,
    hidden_gates: Array | None = None,
    bias: Array | None = None,
    *,
    rung: str | None = None,
) -> tuple[Array, Array]:
    """The next `(h, c)` of `torch.nn.LSTMCell`, after its matrix products; differentiable.

    `c` is `[..., hidden]`. `gates` and `hidden_gates` are `[..., 4 * hidden]`, such as `x @ weight_ih.T` and
    `h @ weight_hh.T`, and `bias` is `bias_ih + bias_hh`. Only their sum matters.
    """
    trains = any([getattr(x, "requires_grad", False) for x in (gates, c, hidden_gates, bias)])
    h, next_c, _ = call_for((True, True, trains), "lstm_cell", gates, c, hidden_gates, bias, rung)
    return h, next_c


@shapes_of("lstm_cell")
def _shapes(gates: Tensor, c: Tensor, *_: object) -> Shapes:
    return [c.shape, c.shape, gates.shape]


@shapes_of("lstm_cell_backward")
def _gradient_shapes(gates: Tensor, c: Tensor, *_: object) -> Shapes:
    return [gates.shape, c.shape]


@gradients_of("lstm_cell", saving=("summed", "c"))
def _gradients(ctx: Context, dh: Tensor | None, dnext_c: Tensor | None, dsummed: Tensor | None) -> Gradients:
    needs_gates, needs_c, needs_hidden, needs_bias = ctx.needs
    wanted = needs_gates or needs_hidden or needs_bias, needs_c
    summed, c = ctx.saved_tensors
    dgates, dc = call_for(wanted, "lstm_cell_backward", summed, c, dh, dnext_c, None)
    if dgates is not None and dsummed is not None:
        dgates = call("add", dgates, dsummed, 1.0, None)
    dbias = unbroadcast(dgates, ctx.shapes[3]) if needs_bias else None
    return [dgates if needs_gates else None, dc, dgates if needs_hidden else None, dbias]
