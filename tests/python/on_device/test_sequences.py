"""What the samples cannot show of embedding, rope and lstm_cell."""

import math
from functools import partial

import pytest
import torch
from cuda_tensors import assert_close, exact, needs_cuda_build, random
from torch.nn import functional

import upwarp

pytestmark = needs_cuda_build


def test_a_token_out_of_range_is_reported_once() -> None:
    weight = random(5, 3)
    y = upwarp.embedding(torch.tensor([4, 5, -1]).cuda(), weight)
    with pytest.raises(ValueError, match=r"embedding.*out of range"):
        upwarp.check()
    assert_close(y, torch.cat([exact(weight)[4:], torch.zeros(2, 3)]))
    upwarp.check()


@pytest.mark.parametrize("padding_idx", [0, -2])
def test_padding_is_looked_up_but_gets_no_gradient(padding_idx: int) -> None:
    tokens, weight, grad = torch.arange(200) % 4, random(5, 8).requires_grad_(), random(200, 8)
    y = upwarp.embedding(tokens.cuda(), weight, padding_idx)
    table = exact(weight).requires_grad_()
    expected = functional.embedding(tokens, table, padding_idx)
    assert_close(y, expected.detach())
    assert_close(*torch.autograd.grad(y, weight, grad), *torch.autograd.grad(expected, table, exact(grad)))


def test_rope_at_the_end_of_llama_3s_context() -> None:
    """Of the three pairs, one keeps its frequency, one is blended and one is slowed fully."""
    x, position = torch.tensor([[[1.0, 0.0] * 3]]).cuda(), 131071
    y = upwarp.rope(
        x, torch.tensor([position]).cuda(), pairing="interleaved", base=1e9, scaling="llama3", factor=8
    )
    kept = (8192 * 1e-3 / (2 * math.pi) - 1) / 3
    angles = [position * frequency for frequency in (1, 1e-3 * (kept + (1 - kept) / 8), 1e-6 / 8)]
    assert_close(y[0, 0], torch.tensor([f(angle) for angle in angles for f in (math.cos, math.sin)]))


def test_rope_keeps_heads_before_tokens() -> None:
    x = random(2, 3, 5, 16)
    y = upwarp.rope(x.transpose(1, 2), pairing="halves").transpose(1, 2)
    assert y.is_contiguous()
    assert_close(y[:, :, 0], exact(x)[:, :, 0])


def test_lstm_cell_is_pytorchs_through_both_outputs() -> None:
    gates, c, grads = random(2, 12).requires_grad_(), random(2, 3).requires_grad_(), random(2, 2, 3)
    outputs = upwarp.lstm_cell(gates, c)
    x, state = exact(gates).requires_grad_(), exact(c).requires_grad_()
    identity, zeros = torch.eye(12).double(), torch.zeros(12, 3).double()
    expected = torch.lstm_cell(x, (state, state), identity, zeros)
    ours = (*outputs, *torch.autograd.grad(outputs, (gates, c), grads.unbind()))
    theirs = (*expected, *torch.autograd.grad(expected, (x, state), exact(grads).unbind()))
    for found, wanted in zip(ours, theirs, strict=True):
        assert_close(found, wanted.detach())


def test_refusals() -> None:
    x, matrix, tokens = random(3, 2, 8), random(3, 8), torch.tensor([0, 1]).cuda()
    rope, backward = partial(torch.ops.upwarp.rope, pairing="halves"), torch.ops.upwarp.embedding_backward
    refusals = {
        r"gates has shape \[3, 8\]; expected \[3, 12\]": lambda: upwarp.lstm_cell(matrix, matrix[:, :3]),
        r"bias has shape \[3, 8\]; expected \[8\]": lambda: upwarp.lstm_cell(
            matrix, matrix[:, :2], bias=matrix
        ),
        "c is a scalar": lambda: upwarp.lstm_cell(matrix, matrix[0, 0]),
        r"expected \[..., tokens, heads, head_dim\]": lambda: rope(matrix),
        "expected an even head_dim": lambda: rope(x[..., :7]),
        "rotary_dim is 10; expected an even number up to head_dim, 8": lambda: rope(x, rotary_dim=10),
        r"positions has shape \[2\]; expected one that broadcasts": lambda: rope(x, tokens),
        "positions is f32": lambda: rope(x, matrix[:, 0]),
        "base is 0; expected a positive number": lambda: rope(x, base=0),
        "factor is 8; expected 1, or a scaling": lambda: rope(x, factor=8),
        "high_freq_factor is 1; expected more": lambda: rope(x, scaling="llama3", high_freq_factor=1),
        "pairing is None; expected one of": lambda: torch.ops.upwarp.rope(x),
        "pairing": lambda: upwarp.rope(x, pairing="odd"),
        "indices is f32": lambda: upwarp.embedding(matrix, matrix),
        r"expected \[rows, width\]": lambda: upwarp.embedding(tokens, x),
        "the table has no rows": lambda: upwarp.embedding(tokens, matrix[:0]),
        "padding_idx is 3; expected one of the table's 3 rows": lambda: upwarp.embedding(tokens, matrix, 3),
        "num_embeddings is nan": lambda: backward(matrix[:2], tokens),
        r"dy has shape \[3, 8\]; expected \[2, 8\]": lambda: backward(matrix, tokens, 5),
    }
    for message, call in refusals.items():
        with pytest.raises(ValueError, match=message):
            call()
