"""upwarp.scaled_dot_product_attention beside the function that it replaces."""

from functools import partial

import pytest
import torch
from cuda_tensors import assert_close, exact, needs_cuda_build, random
from test_attention import draw, with_gradients
from torch.nn import functional
from torch.nn.attention import SDPBackend, bias, sdpa_kernel

import upwarp

pytestmark = [needs_cuda_build, pytest.mark.usefixtures("pytorch_runs")]

drop_in = upwarp.scaled_dot_product_attention


def assert_agrees(shapes, mask=None, **options):
    inputs = draw(*shapes)
    theirs = partial(functional.scaled_dot_product_attention, attn_mask=mask, **options)
    with sdpa_kernel(SDPBackend.MATH):
        (grad,) = draw(theirs(*inputs).shape)
        expected = with_gradients(theirs, map(exact, inputs), exact(grad))
    ours = partial(drop_in, attn_mask=mask.cuda() if type(mask) is torch.Tensor else mask, **options)
    for x, y in zip(with_gradients(ours, [x.cuda() for x in inputs], grad.cuda()), expected, strict=True):
        assert_close(x, y)


@pytest.mark.parametrize(
    ("q", "k", "v", "mask", "enable_gqa"),
    [
        ((), (), (), (), False),
        ((3,), (3,), (), (3,), False),
        ((2, 1), (1, 3), (2, 3), (2, 1), False),
        ((2, 2), (2, 1), (2, 1), (1, 2), False),
        ((2, 3, 1), (2, 1, 1), (3, 1), (2, 1, 1), False),
        ((2, 1, 2, 2), (2, 1, 2, 1), (2, 1, 2, 1), (2, 1), True),
        ((4,), (2,), (2,), (), True),
        ((1, 6), (1, 2), (1, 3), (6,), True),
    ],
)
def test_batch_axes_broadcast(q, k, v, mask, enable_gqa):
    (added,) = draw((*mask, 3, 5))
    assert_agrees([(*q, 3, 4), (*k, 5, 4), (*v, 5, 2)], added, enable_gqa=enable_gqa)


@pytest.mark.parametrize("scale", [None, 0.0, -1.5])
@pytest.mark.parametrize(("queries", "keys"), [(3, 7), (7, 3)])
def test_is_causal_starts_at_the_top_left(queries, keys, scale):
    assert_agrees([(1, 1, queries, 4), *[(1, 1, keys, 4)] * 2], is_causal=True, scale=scale)


@pytest.mark.parametrize("shape", [(0, 2, 3, 5), (1, 0, 3, 5), (1, 2, 0, 5), (1, 2, 3, 0)])
def test_empty_inputs(shape):
    *batch, queries, keys = shape
    assert_agrees([(*batch, queries, 4), *[(*batch, keys, 4)] * 2])


@pytest.mark.parametrize("additive", [False, True])
def test_a_fully_masked_row_gives_zeros(additive):
    mask = torch.ones(3, 5, dtype=torch.bool).tril(-1)
    assert_agrees([(1, 1, 3, 4), *[(1, 1, 5, 4)] * 2], mask.float().log() if additive else mask)


@pytest.mark.parametrize(
    ("dtype", "size", "low"),
    [
        (torch.float32, 6, None),
        (torch.float32, 6, -1e9),
        (torch.bfloat16, 8, None),
        (torch.bfloat16, 136, None),
    ],
)
def test_padding_masked_with_a_finite_number_has_the_right_gradients(dtype, size, low):
    """The first three queries see only such scores, which swallow the log of their sum."""
    visible = torch.ones(5, 70, dtype=torch.bool).tril(65) & (torch.arange(70) >= 68)
    mask = torch.zeros(5, 70, dtype=dtype).masked_fill(~visible, low or torch.finfo(dtype).min)
    *inputs, grad = draw((1, 2, 5, size), *[(1, 1, 70, size)] * 2, (1, 2, 5, size), dtype=dtype)
    theirs = partial(functional.scaled_dot_product_attention, attn_mask=mask.float(), enable_gqa=True)
    with sdpa_kernel(SDPBackend.MATH):
        expected = with_gradients(theirs, [x.float() for x in inputs], grad.float())
    ours = partial(drop_in, attn_mask=mask.cuda(), enable_gqa=True)
    tolerance = 1e-5 if dtype == torch.float32 else 2**-6
    for x, y in zip(with_gradients(ours, [x.cuda() for x in inputs], grad.cuda()), expected, strict=True):
        torch.testing.assert_close(exact(x), y.double(), rtol=0, atol=tolerance * float(y.abs().max()))


def test_a_mask_and_is_causal_both_apply():
    inputs, mask = draw(*[(1, 1, 4, 4)] * 3), torch.arange(4) != 1
    expected = functional.scaled_dot_product_attention(*map(exact, inputs), mask.expand(4, 4).tril())
    assert_close(drop_in(*(x.cuda() for x in inputs), mask.cuda(), is_causal=True), expected)


@pytest.mark.parametrize("causal", [bias.causal_upper_left(3, 5), bias.causal_lower_right(3, 5)])
def test_a_causal_bias(causal):
    assert_agrees([(1, 1, 3, 4), *[(1, 1, 5, 4)] * 2], causal)
    x = random(1, 1, 3, 4)
    with pytest.raises(ValueError, match=r"CausalBias for the lengths \(3, 5\); expected \(3, 3\)"):
        drop_in(x, x, x, causal)


def test_autocast_chooses_the_dtype():
    q, k, mask = random(1, 2, 3, 8), random(1, 2, 5, 8), random(3, 5)
    with torch.autocast("cuda", torch.float16):
        output = drop_in(q, k, k.bfloat16(), mask)
    assert output.dtype == torch.float16
    assert torch.equal(output, drop_in(q.half(), k.half(), k.bfloat16().half(), mask.half()))


def test_what_is_not_supported_raises():
    x, two = random(1, 4, 3, 8), random(1, 2, 3, 8)
    learnt = random(3, 3).requires_grad_()
    with pytest.raises(NotImplementedError, match=r"dropout_p is 0\.1; only 0"):
        drop_in(x, x, x, dropout_p=0.1)
    with pytest.raises(ValueError, match="scale is nan; expected a finite"):
        drop_in(x, x, x, scale=float("nan"))
    with pytest.raises(NotImplementedError, match="no backward for attention's mask"):
        drop_in(x, x, x, learnt)
    with torch.no_grad():
        assert drop_in(x, x, x, learnt).shape == x.shape
    with pytest.raises(NotImplementedError, match="nested tensors"):
        drop_in(*[torch.nested.nested_tensor([torch.ones(2, 8)], layout=torch.jagged)] * 3)
    for inputs, message in [
        ((x, two, two), "or with enable_gqa, divisors"),
        ((x[0, 0, 0],) * 3, "2 or more axes"),
        ((x[0], x[0], x[0], random(1, 1, 3, 3)), "no more in the mask"),
        ((random(2, 4, 3, 8), random(3, 4, 3, 8), x), "batch axes that broadcast"),
        ((x.double(),) * 3, "q is f64"),
        ((x, x.half(), x), "k is f16; expected f32"),
        ((x, x, x, random(3, 3).long()), "mask is i64"),
        ((x, x, x, random(2, 3)), r"mask has shape \[2, 3\]"),
        ((random(1, 1, 1, 257),) * 3, "size 257; expected 1 to 256"),
    ]:
        with pytest.raises(ValueError, match=message):
            drop_in(*inputs)


@pytest.mark.parametrize("padded", [True, False])
def test_a_transformers_batch(padded, monkeypatch):
    """Padding on the left gives fully masked rows. With no padding, the model asks for is_causal and GQA."""
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 32, "intermediate_size": 16, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(vocab_size=11, num_hidden_layers=2, initializer_range=0.3, **sizes)
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="sdpa")
    tokens = torch.randint(11, (3, 9))
    present = torch.arange(9) >= torch.tensor([[0], [4], [7]]) * padded

    def results(device):
        model.to(device)
        batch = {"input_ids": tokens, "attention_mask": present, "labels": tokens.where(present, -100)}
        output = model(**{name: x.to(device) for name, x in batch.items()})
        return [output.logits, *torch.autograd.grad(output.loss, list(model.parameters()))]

    expected, masks = results("cpu"), []

    def watched(*inputs, attn_mask, **options):
        masks.append(attn_mask is not None)
        return drop_in(*inputs, attn_mask, **options)

    monkeypatch.setattr(functional, "scaled_dot_product_attention", watched)
    torch.testing.assert_close([x.cpu() for x in results("cuda")], expected, rtol=1e-4, atol=1e-4)
    assert masks == [padded] * 2
