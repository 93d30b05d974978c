from upwarp._binding import Array, Shapes, Tensor, call, shapes_of


def sample(
    logits: Array,
    temperature: Array | None = None,
    top_k: Array | None = None,
    top_p: Array | None = None,
    seed: Array | None = None,
    position: Array | None = None,
    repetition_penalty: Array | None = None,
    latest: Array | None = None,
    seen: Array | None = None,
    *,
    rung: str | None = None,
) -> Array:
    """An int32 token for each row of `logits`: its first greatest, or a draw where `temperature` is above 0.

    The other arguments have an element for each row. `temperature` and `top_p` are float32, `top_k` and
    `position` int32, and `seed` int64. The same seed and position give the same draw, in any batch.

    `repetition_penalty` (float32) first lowers the logits of the token `latest` (int32), and of those whose
    bits are set in `seen`, which is int32 and has a word for every 32 logits.
    """
    history = repetition_penalty, latest, seen
    return call("sample", logits, temperature, top_k, top_p, seed, position, *history, rung)


@shapes_of("sample")
def _shapes(logits: Tensor, *_: object, **__: object) -> Shapes:
    return [[logits.shape[0]]]
