from typing import Any

from upwarp._binding import Array, Context, Gradients, Shapes, Tensor, call_for, gradients_of, shapes_of
from upwarp._norms import need_statistics


def attention(
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None = None,
    block_mask: Array | None = None,
    offsets: Array | None = None,
    *,
    scale: float | None = None,
    causal: bool = False,
    top_left: bool = False,
    window: int = 0,
    pattern: str = "all",
    block_size: int = 128,
    return_lse: bool = False,
    rung: str | None = None,
) -> Any:
    """`softmax(scale * query @ key.mT + mask) @ value`, in memory linear in the lengths; differentiable.

    The arrays are [batch, heads, length, size], with sizes of up to 256. `key` and `value` may have fewer
    heads, each shared by a run of the query's. `scale` is by default `1 / sqrt(size)`. A query sees the keys
    that all of these allow, and gets zeros if there are none:

    - `causal`: none after its own position. The last query stands at the last key, or with `top_left` the
      first at the first.
    - `window`, if not 0: those less than this far from its position.
    - `pattern`: "all", or "chunks" for those in its own run of `block_size` positions.
    - `mask`, broadcast to [batch, heads, queries, keys]: in bool, true shows a key; in float32 or the query's
      dtype, it is added to the scores. It gets no gradient.
    - `block_mask`: a bool mask with an element for each square of `block_size`, a power of two. The work of a
      false square is skipped.
    - `offsets`: int32 [sequences + 1], or [2, sequences + 1] for queries and keys apart. It cuts a batch of 1
      into sequences that each see only themselves, and excludes the two masks.

    With `return_lse`, the result is a pair: the output, and the float32 log-sum-exp of each query's scores.
    In PyTorch, a query that is a transposed [batch, length, heads, size] gives an output that is one too.
    """
    wanted = (True, return_lse or need_statistics(query, key, value, mask))
    options = (scale, causal, top_left, window, pattern, block_size)
    outputs = call_for(wanted, "attention", query, key, value, mask, block_mask, offsets, *options, rung)
    return outputs if return_lse else outputs[0]


def scaled_dot_product_attention(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: Array | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
    rung: str | None = None,
) -> Array:
    """A drop-in for `torch.nn.functional.scaled_dot_product_attention`; differentiable.

    As there, `is_causal` aligns the first query with the first key, any batch axes broadcast, autocast
    applies, and `attn_mask` may be a `CausalBias`. A mask given with `is_causal` applies as well. Dropout,
    nested tensors and a mask that needs a gradient raise `NotImplementedError`. float64, and sizes outside
    1 to 256, raise `ValueError`. Arrays other than PyTorch's follow the rules of `attention` for shapes.
    """
    if dropout_p != 0:
        raise NotImplementedError(f"{_NAME}: dropout_p is {dropout_p}; only 0 is supported")
    if scale != scale:  # the library would take a NaN for "unset"
        raise ValueError(f"{_NAME}: scale is {scale}; expected a finite f32")
    if not hasattr(query, "is_nested"):
        y: Array = attention(
            query, key, value, attn_mask, scale=scale, causal=is_causal, top_left=True, rung=rung
        )
        return y
    y = _for_pytorch(query, key, value, attn_mask, enable_gqa, scale, is_causal, rung)
    return y


_NAME = "scaled_dot_product_attention"


def _for_pytorch(
    q: Any, k: Any, v: Any, mask: Any, enable_gqa: bool, scale: float | None, causal: bool, rung: str | None
) -> Any:
    import torch

    if q.is_nested or k.is_nested or v.is_nested:
        raise NotImplementedError(f"{_NAME}: nested tensors are not supported; use attention's offsets")
    top_left = True
    if hasattr(mask, "seq_len_kv"):
        mask, causal, top_left = None, True, _is_top_left(mask, q, k, causal)
    if mask is not None and mask.requires_grad and torch.is_grad_enabled():
        raise _no_gradient_for_mask()
    if torch.is_autocast_enabled("cuda"):
        dtype, eligible = torch.get_autocast_dtype("cuda"), (torch.float32, torch.float16, torch.bfloat16)
        q, k, v, mask = [x.to(dtype) if x is not None and x.dtype in eligible else x for x in (q, k, v, mask)]

    of_q, of_k, of_v, shape = q.shape, k.shape, v.shape, None
    if not (
        len(of_q) == len(of_k) == len(of_v) == 4
        and of_q[0] == of_k[0] == of_v[0]
        and of_k[1] == of_v[1]
        and (enable_gqa or of_q[1] == of_k[1])
        and of_q[1] >= of_k[1]
    ):
        q, k, v, mask, shape = _with_four_axes(q, k, v, mask, enable_gqa)
    y = attention(q, k, v, mask, scale=scale, causal=causal, top_left=top_left, rung=rung)
    return y if shape is None else y.view(shape)


def _is_top_left(bias: Any, q: Tensor, k: Tensor, is_causal: bool) -> bool:
    """A `CausalBias` is a tensor only in name: its elements mean nothing."""
    if is_causal:
        raise ValueError(f"{_NAME}: attn_mask is a CausalBias; expected is_causal to be False")
    given, expected = (bias.seq_len_q, bias.seq_len_kv), (q.shape[-2], k.shape[-2])
    if given != expected:
        raise ValueError(f"{_NAME}: attn_mask is a CausalBias for the lengths {given}; expected {expected}")
    return bool(bias.variant.name == "UPPER_LEFT")


def _with_four_axes(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, enable_gqa: bool
) -> tuple[Any, ...]:
    """Broadcasts the batch axes, and joins them into one. The last result is the output's shape."""
    import torch

    ranks = [x.dim() for x in (q, k, v)]
    if min(ranks) < 2 + enable_gqa or (mask is not None and mask.dim() > max(ranks)):
        raise _mismatch(
            q, k, v, mask, f"{2 + enable_gqa} or more axes, and no more in the mask than in the others"
        )
    given, rank = (q, k, v, mask), max(*ranks, 4)
    q, k, v = [x[(None,) * (rank - x.dim())] for x in (q, k, v)]

    counts = [x.shape[-3] for x in (q, k, v)]
    heads = counts[0] if enable_gqa or counts[0] != 1 else max(counts)
    if any(n != heads and n != 1 and not (enable_gqa and n and heads % n == 0) for n in counts):
        raise _mismatch(*given, "as many heads in each, or 1; or with enable_gqa, divisors of the query's")
    if counts[1] != counts[2]:
        k, v = [x.repeat_interleave(heads // x.shape[-3], -3) for x in (k, v)]
    try:
        batch = torch.broadcast_shapes(*[x.shape[:-3] for x in (q, k, v)])
    except RuntimeError:
        raise _mismatch(*given, "batch axes that broadcast") from None

    def folded(x: Tensor) -> Tensor:
        return x.expand(*batch, -1, -1, -1).flatten(0, -4)

    if mask is not None and rank > 4 and mask.dim() > 3:
        mask = folded(mask)
    shape = (*batch, heads, q.shape[-2], v.shape[-1])[-max(ranks) :]
    return folded(q).expand(-1, heads, -1, -1), folded(k), folded(v), mask, shape


def _mismatch(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, expected: str) -> ValueError:
    shapes = ", ".join([str(list(x.shape)) for x in (q, k, v, mask) if x is not None])
    return ValueError(f"{_NAME}: the inputs have shapes {shapes}; expected {expected}")


def _no_gradient_for_mask() -> NotImplementedError:
    return NotImplementedError("upwarp has no backward for attention's mask: detach it")


@shapes_of("attention")
def _shapes(q: Tensor, k: Tensor, v: Tensor, *_: object, **__: object) -> Shapes:
    return [(*q.shape[:3], v.shape[3]), q.shape[:3]]


@shapes_of("attention_backward")
def _backward_shapes(*inputs: Tensor, **_: object) -> Shapes:
    return [x.shape for x in inputs[3:6]]


@gradients_of("attention", saving=("o", "lse", "q", "k", "v", "mask", "block_mask", "offsets"))
def _gradients(ctx: Context, d_o: Tensor | None, d_lse: Tensor | None, **options: object) -> Gradients:
    o, lse, q, k, v, *masks = ctx.saved_tensors
    if ctx.needs[3]:
        raise _no_gradient_for_mask()

    def backward(d_o: Tensor, o: Tensor, v: Tensor) -> tuple[Any, ...]:
        return call_for(
            [True] * 3, "attention_backward", d_o, o, lse, q, k, v, *masks, *options.values(), None
        )

    dq, dk, dv = (None, None, None) if d_o is None else backward(d_o, o, v)
    if d_lse is not None:
        # A score's gradient is its weight times d_o . v - d_o . o. With these, that factor is d_lse.
        column = d_lse.to(q.dtype)[..., None]
        more_q, more_k, _ = backward(column, column.new_full(column.shape, -1), v.new_zeros(*v.shape[:3], 1))
        dq, dk = (more_q, more_k) if dq is None else (dq + more_q, dk + more_k)
    return [gradient if needed else None for gradient, needed in zip((dq, dk, dv), ctx.needs, strict=False)]
