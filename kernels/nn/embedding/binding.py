from upwarp._binding import Array, Context, Gradients, Shapes, Tensor, call, gradients_of, shapes_of


def embedding(
    input: Array, weight: Array, padding_idx: int | None = None, *, rung: str | None = None
) -> Array:
    """The rows of `weight` that `input` names. Like `torch.nn.functional.embedding`; differentiable.

    The gradient is dense and repeats bit for bit. An index out of range gives a row of zeros, and
    `upwarp.check` raises.
    """
    return call("embedding", weight, input, padding_idx, rung)


@shapes_of("embedding")
def _shapes(weight: Tensor, indices: Tensor, **_: object) -> Shapes:
    return [(*indices.shape, weight.shape[1])]


@shapes_of("embedding_backward")
def _gradient_shapes(dy: Tensor, indices: Tensor, *, num_embeddings: int, **_: object) -> Shapes:
    return [(num_embeddings, dy.shape[-1])]


@gradients_of("embedding", saving=("indices",))
def _gradients(ctx: Context, grad: Tensor, *, padding_idx: int | None) -> Gradients:
    return [call("embedding_backward", grad, *ctx.saved_tensors, ctx.shapes[0][0], padding_idx, None), None]
