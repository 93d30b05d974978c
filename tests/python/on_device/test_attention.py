"""upwarp.attention: each way to hide a key, its gradients, its accuracy and its memory."""

from functools import partial

import pytest
import torch
from cuda_tensors import IN_SIMULATOR, assert_close, exact, needs_cuda_build, needs_gpu, random
from torch.nn.functional import scaled_dot_product_attention

import upwarp
from upwarp._binding import call_for

pytestmark = needs_cuda_build


def draw(*shapes, dtype=torch.float32, device="cpu"):
    generator = torch.Generator(device).manual_seed(0)
    return [torch.randn(shape, generator=generator, device=device).to(dtype) for shape in shapes]


def with_gradients(function, inputs, grad):
    inputs = [x.detach().requires_grad_() for x in inputs]
    output = function(*inputs)
    return [output.detach(), *torch.autograd.grad(output, inputs, grad)]


QUERY, KEY = torch.arange(6)[:, None], torch.arange(9)
SQUARES = torch.tensor([[True, False, True], [False, True, False]])
OFFSETS = torch.tensor([[0, 2, 2, 6], [0, 5, 6, 9]], dtype=torch.int32)
RULES = {
    "causal": ({"causal": True}, KEY <= QUERY + 3),
    "top left": ({"causal": True, "top_left": True}, KEY <= QUERY),
    "window": ({"window": 2}, (KEY - QUERY - 3).abs() < 2),
    "chunks": ({"pattern": "chunks", "block_size": 4}, KEY // 4 == (QUERY + 3) // 4),
    "mask": ({"mask": KEY < QUERY}, KEY < QUERY),
    "block mask": ({"block_mask": SQUARES, "block_size": 4}, SQUARES[QUERY // 4, KEY // 4]),
    "packed": ({"offsets": OFFSETS}, torch.where(QUERY < 2, KEY < 5, KEY >= 6)),
}


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_is_the_mask_that_it_stands_for(rule):
    options, visible = RULES[rule]
    options = {name: x.cuda() if isinstance(x, torch.Tensor) else x for name, x in options.items()}
    *inputs, grad = draw((1, 4, 6, 8), (1, 2, 9, 8), (1, 2, 9, 3), (1, 4, 6, 3))
    ours = with_gradients(partial(upwarp.attention, **options), [x.cuda() for x in inputs], grad.cuda())
    reference = partial(scaled_dot_product_attention, attn_mask=visible, enable_gqa=True)
    for x, expected in zip(ours, with_gradients(reference, map(exact, inputs), exact(grad)), strict=True):
        assert_close(x, expected)


@pytest.mark.usefixtures("pytorch_runs")
def test_halves_merged_by_their_lse_are_the_whole_and_have_its_gradients():
    def in_halves(q, k, v):
        halves = zip(k.chunk(2, 2), v.chunk(2, 2), strict=True)
        outputs, lses = zip(*(upwarp.attention(q, *half, return_lse=True) for half in halves), strict=True)
        return (torch.stack(lses).softmax(0)[..., None] * torch.stack(outputs)).sum(0)

    *inputs, grad = draw((1, 2, 3, 8), (1, 2, 10, 8), (1, 2, 10, 8), (1, 2, 3, 8))
    ours = with_gradients(in_halves, [x.cuda() for x in inputs], grad.cuda())
    whole = with_gradients(scaled_dot_product_attention, map(exact, inputs), exact(grad))
    for x, expected in zip(ours, whole, strict=True):
        assert_close(x, expected)


def test_a_learnt_mask_is_refused():
    x = random(1, 1, 3, 4)
    with pytest.raises(NotImplementedError, match="no backward for attention's mask"):
        upwarp.attention(x, x, x, random(3, 3).requires_grad_()).backward(x)


def test_results_keep_the_layout_of_a_projection():
    *inputs, grad = (x.cuda().transpose(1, 2) for x in draw(*[(2, 5, 3, 8)] * 4))
    ours = with_gradients(upwarp.attention, inputs, grad)
    theirs = with_gradients(scaled_dot_product_attention, map(exact, inputs), exact(grad))
    for x, expected in zip(ours, theirs, strict=True):
        assert x.transpose(1, 2).is_contiguous()
        assert_close(x, expected)


# batch, heads, kv_heads, queries, keys, size
SIZES = (
    [(1, 2, 1, 40, 70, 64)]
    if IN_SIMULATOR
    else [
        (2, 8, 8, 2048, 2048, 128),
        (3, 12, 4, 1000, 1537, 64),
        (3, 4, 4, 1000, 1537, 64),
        (2, 4, 4, 777, 777, 256),
    ]
)


@pytest.mark.parametrize("hiding", ["nothing", "causal", "padding", "causal mask"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_the_error_is_at_most_twice_pytorchs(sizes, dtype, hiding):
    """Of the output and the three gradients, at the worst element and on average."""
    batch, heads, kv_heads, queries, keys, size = sizes
    device = "cpu" if IN_SIMULATOR else "cuda"
    q, k = (batch, heads, queries, size), (batch, kv_heads, keys, size)
    values = draw(q, k, k, q, dtype=dtype, device=device)
    lengths = keys - 13 * torch.arange(1, batch + 1).view(-1, 1, 1, 1)
    padding = torch.arange(keys) < lengths
    masks = {"padding": padding, "causal mask": padding.expand(-1, -1, queries, -1).tril()}

    def results(function, device, dtype):
        mask = masks[hiding].to(device) if hiding in masks else None
        function = partial(function, attn_mask=mask, is_causal=hiding == "causal", enable_gqa=True)
        *inputs, grad = (x.to(device, dtype) for x in values)
        return with_gradients(function, inputs, grad)

    ours = results(upwarp.scaled_dot_product_attention, "cuda", dtype)
    theirs, truths = (results(scaled_dot_product_attention, device, each) for each in (dtype, torch.float64))
    misses = []
    for name, x, y, truth in zip(("o", "dq", "dk", "dv"), ours, theirs, truths, strict=True):
        error, their_error = ((each.to(device) - truth).abs() for each in (x, y))
        worst, mean = (float(measure(error) / measure(their_error)) for measure in (torch.max, torch.mean))
        print(f"{name}: worst {worst:.2f}, mean {mean:.2f} of PyTorch's")
        misses += [f"{name}'s {kind}" for kind, ratio in (("worst", worst), ("mean", mean)) if not ratio <= 2]
    assert not misses


IS_HOPPER = IN_SIMULATOR or (torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0))
BACKWARD_RUNGS = ["mma", "wgmma"] if IS_HOPPER else ["mma"]


def backward(grad, o, lse, *inputs, causal, mask=None, rung=None):
    tensors = (grad.cuda(), o, lse, *(x.cuda() for x in inputs), mask, None, None)
    return call_for([True] * 3, "attention_backward", *tensors, None, causal, False, 0, "all", 128, rung)


@pytest.mark.parametrize("keys", [300, 600])
def test_a_late_key_that_rules_its_row_is_rounded_only_once(keys):
    q, k, v = draw((1, 1, 32, 64), (1, 1, keys, 64), (1, 1, keys, 64), dtype=torch.bfloat16)
    q[..., 0], k[..., 0], k[..., -1, :] = torch.linspace(9, 10, 32), 0, 0
    k[..., -1, 0] = 9
    o = upwarp.attention(q.cuda(), k.cuda(), v.cuda())
    truth = scaled_dot_product_attention(*map(exact, (q, k, v)))
    assert (exact(o) - truth).abs().mean() <= 1.05 * (truth.bfloat16() - truth).abs().mean()


def test_a_late_key_with_a_fair_share_leaves_what_the_values_have_in_common():
    q, k = draw((1, 1, 128, 64), (1, 1, 600, 64), dtype=torch.bfloat16)
    q /= 4
    q[..., 0], k[..., 0], k[..., -1, :] = torch.linspace(4, 6, 128), 0, 0
    k[..., -1, 0] = 8
    v = torch.full_like(k, 1.96875)
    assert torch.equal(exact(upwarp.attention(q.cuda(), k.cuda(), v.cuda())), exact(v[:, :, :128]))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_scores_at_their_limit_choose_one_key(dtype):
    q, k, v = draw((1, 1, 32, 64), (1, 1, 300, 64), (1, 1, 300, 64), dtype=dtype)
    scale = 2**26 / (exact(q) @ exact(k).mT).abs().max().item()
    o = upwarp.attention(q.cuda(), k.cuda(), v.cuda(), scale=scale)
    truth = scaled_dot_product_attention(*map(exact, (q, k, v)), scale=scale)
    torch.testing.assert_close(exact(o), truth, rtol=torch.finfo(dtype).eps, atol=1e-5)


@pytest.mark.parametrize("rung", BACKWARD_RUNGS)
@pytest.mark.parametrize("size", [64, 128])
def test_the_first_causal_rows_round_their_dq_and_dk_only_once(rung, size):
    *inputs, grad = draw(*[(1, 1, 32, size)] * 4, dtype=torch.bfloat16)
    outputs = upwarp.attention(*(x.cuda() for x in inputs), causal=True, return_lse=True)
    dq, dk, _ = backward(grad, *outputs, *inputs, causal=True, rung=rung)
    reference = partial(scaled_dot_product_attention, is_causal=True)
    _, true_dq, true_dk, _ = with_gradients(reference, map(exact, inputs), exact(grad))
    for x, truth in ((dq, true_dq), (dk, true_dk)):
        assert (exact(x) - truth).abs().mean() <= 1.05 * (truth.bfloat16() - truth).abs().mean()


@pytest.mark.parametrize("rung", BACKWARD_RUNGS)
@pytest.mark.parametrize(("size", "low"), [(64, None), (128, -1e4)])
def test_rows_that_a_mask_leaves_few_keys_round_their_dq_and_dk_only_once(rung, size, low):
    """Two heads share their keys. Each document of 27 tokens is causal, and also sees the first token."""
    rows = torch.arange(81)
    mask = (rows[:, None] >= rows) & ((rows[:, None] // 27 == rows // 27) | (rows == 0))
    if low:
        mask = torch.where(mask, 0, low)
    q, k = (1, 2, 81, size), (1, 1, 81, size)
    *inputs, grad = draw(q, k, k, q, dtype=torch.bfloat16)
    outputs = upwarp.attention(*(x.cuda() for x in inputs), mask.cuda(), return_lse=True)
    dq, dk, _ = backward(grad, *outputs, *inputs, causal=False, mask=mask.cuda(), rung=rung)
    reference = partial(scaled_dot_product_attention, attn_mask=exact(mask) if low else mask, enable_gqa=True)
    _, true_dq, true_dk, _ = with_gradients(reference, map(exact, inputs), exact(grad))
    for x, truth in ((dq, true_dq), (dk, true_dk)):
        assert (exact(x) - truth).abs().mean() <= 1.05 * (truth.bfloat16() - truth).abs().mean()


def test_halves_of_the_keys_share_the_dq_of_their_merged_output():
    """Each half's weights add up to less than 1, so delta must come from the output."""
    q, k, v, grad = draw((1, 1, 8, 64), (1, 1, 16, 64), (1, 1, 16, 64), (1, 1, 8, 64), dtype=torch.bfloat16)
    outputs = upwarp.attention(q.cuda(), k.cuda(), v.cuda(), causal=True, return_lse=True)
    earlier = backward(grad, *outputs, q, k[:, :, :8], v[:, :, :8], causal=False)[0]
    later = backward(grad, *outputs, q, k[:, :, 8:], v[:, :, 8:], causal=True)[0]
    reference = partial(scaled_dot_product_attention, attn_mask=torch.ones(8, 16, dtype=torch.bool).tril(8))
    truth = with_gradients(reference, map(exact, (q, k, v)), exact(grad))[1]
    torch.testing.assert_close(exact(earlier) + exact(later), truth, rtol=0, atol=0.02)


@needs_gpu
def test_one_query_takes_a_row_of_a_huge_mask():
    q, k, biases = draw((1, 2, 1, 64), (1, 1, 40, 64), (2, 1, 40), dtype=torch.bfloat16, device="cuda")
    row = biases.new_empty(2**30 + 40).as_strided(biases.shape, (2**30, 40, 1)).copy_(biases)
    torch.testing.assert_close(upwarp.attention(q, k, k, row), upwarp.attention(q, k, k, biases))


@needs_gpu
def test_memory_is_linear_up_to_131072_tokens():
    def peak_bytes(length):
        *inputs, grad = draw(*[(1, 2, length, 128)] * 4, dtype=torch.bfloat16, device="cuda")
        before = torch.cuda.memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        output, *gradients = with_gradients(partial(upwarp.attention, causal=True), inputs, grad)
        peak = torch.cuda.max_memory_allocated() - before
        q, k, v = inputs
        last = scaled_dot_product_attention(q[:, :, -1:].double(), k.double(), v.double())
        torch.testing.assert_close(
            output[:, :, -1:].double(), last, rtol=0, atol=0.02 * float(last.abs().max())
        )
        assert all(x.isfinite().all() for x in gradients)
        print(f"{length} tokens: {peak / q.nbytes:.2f} times the size of q")
        return peak, q.nbytes

    (short, _), (long, of_q) = peak_bytes(16384), peak_bytes(131072)
    assert long <= 8.1 * short and long <= 8 * of_q  # four results, and the sums of dq in float32


@needs_gpu
@pytest.mark.parametrize("rung", ["wgmma", "overlapped"])
@pytest.mark.parametrize("sharpness", [2, 4, 10])
def test_a_dominant_weight_does_not_double_the_error(rung, sharpness):
    if not IS_HOPPER:
        pytest.skip("these rungs need sm_90")
    generator = torch.Generator("cuda").manual_seed(0)
    q, k, v = torch.randn(3, 2, 4, 2048, 128, generator=generator, dtype=torch.bfloat16, device="cuda")
    q = q * sharpness
    truth = scaled_dot_product_attention(q.double(), k.double(), v.double())
    ours, theirs = upwarp.attention(q, k, v, rung=rung), scaled_dot_product_attention(q, k, v)
    assert (ours - truth).abs().max() <= 2 * (theirs - truth).abs().max()
