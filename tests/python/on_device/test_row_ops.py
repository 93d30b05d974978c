"""What the samples cannot show of softmax and the norms: masks, weights, residuals and refusals."""

from collections.abc import Callable
from typing import Any

import pytest
import torch
from cuda_tensors import assert_close, exact, needs_cuda_build, random
from torch import Tensor
from torch.nn import functional

import upwarp

pytestmark = needs_cuda_build


def assert_same_slopes(ours: Callable[..., Any], theirs: Callable[..., Any], *inputs: Tensor) -> None:
    """Both give a tuple. Our values are held to theirs, and our gradients to their finite differences."""
    outputs = ours(*(x.requires_grad_() for x in inputs))
    weights = [random(n + 1, *y.shape)[0] for n, y in enumerate(outputs)]
    values = [exact(x) for x in inputs]
    for output, expected in zip(outputs, theirs(*values), strict=True):
        assert_close(output, expected)

    def total_with(element: Tensor, step: float) -> Tensor:
        element += step
        total = sum((y * exact(w)).sum() for y, w in zip(theirs(*values), weights, strict=True))
        element -= step
        return torch.as_tensor(total)

    for x, gradient in zip(values, torch.autograd.grad(outputs, inputs, weights), strict=True):
        slopes = [(total_with(element, 1e-6) - total_with(element, -1e-6)) / 2e-6 for element in x.view(-1)]
        assert_close(gradient, torch.stack(slopes).view(x.shape))


def test_layer_norm_with_everything() -> None:
    assert_same_slopes(
        lambda x, r, w, b: upwarp.add_layer_norm(x, r, 9, w, b, 0.1),
        lambda x, r, w, b: (functional.layer_norm(x + r, (9,), w, b, 0.1), x + r),
        *(random(3, 9), random(2, 3, 9)[1], random(9), random(2, 9)[1]),
    )


def test_rms_norm_with_everything() -> None:
    assert_same_slopes(
        lambda x, r, w: upwarp.add_rms_norm(x, r, (2, 4), w, 0.1),
        lambda x, r, w: (functional.rms_norm(x + r, (2, 4), w, 0.1), x + r),
        *(random(3, 2, 4), random(2, 3, 2, 4)[1], random(2, 4)),
    )


def test_a_gradient_through_the_sum_alone() -> None:
    x, residual = random(2, 5).requires_grad_(), random(2, 2, 5)[1].requires_grad_()
    grad = random(3, 2, 5)[0]
    for add_norm in (upwarp.add_layer_norm, upwarp.add_rms_norm):
        for gradient in torch.autograd.grad(add_norm(x, residual, 5)[1], [x, residual], grad):
            assert_close(gradient, exact(grad))


def test_an_additive_mask_has_a_gradient() -> None:
    assert_same_slopes(
        lambda x, mask: (upwarp.softmax(x, mask=mask, scale=0.3),),
        lambda x, mask: (torch.softmax(x * 0.3 + mask, -1),),
        *(random(2, 3, 5), random(3, 5)),
    )


def test_a_boolean_mask_is_attentions() -> None:
    keep = torch.ones(4, 6, dtype=torch.bool).tril(-1)  # hides all of the first row

    def attention(x: Tensor) -> tuple[Tensor]:
        eye = torch.eye(6, dtype=x.dtype)
        return (functional.scaled_dot_product_attention(x, eye, eye, keep, scale=0.5),)

    assert_same_slopes(
        lambda x: (upwarp.softmax(x, mask=keep.cuda(), scale=0.5),), attention, random(2, 4, 6)
    )


def test_one_odd_value_in_a_row_of_equal_ones() -> None:
    x = torch.full((10240,), 256.0)
    x[-1] = 255
    y = exact(upwarp.layer_norm(x.cuda(), 10240))
    assert y[-1].item() == pytest.approx(-96.37, abs=0.005)
    assert y[0].item() == pytest.approx(96.37 / 10239, rel=1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: upwarp.layer_norm(x, 3), r"layernorm: normalized_shape is \[3\]; .* \[3, 4\]"),
        (lambda x: upwarp.rms_norm(x, ()), r"rmsnorm: normalized_shape is \[\]"),
        (lambda x: upwarp.layer_norm(x, 4, x), r"weight has shape \[3, 4\]; expected \[4\]"),
        (lambda x: upwarp.layer_norm(x, 4, None, x[0].view(torch.int32)), "bias is i32; expected f32"),
        (lambda x: upwarp.add_rms_norm(x, x[0], 4), r"residual has shape \[4\]; expected \[3, 4\], like x"),
        (lambda x: upwarp.rms_norm(x, 4, eps=-1), "eps is -1; expected 0 or more"),
        (lambda x: torch.ops.upwarp.layernorm(x, axes=3), "axes is 3; expected 1 to the rank of x"),
        (lambda x: torch.ops.upwarp.rmsnorm_backward(x, x, x[0]), r"rstd has shape \[4\]; expected \[3\]"),
        (lambda x: torch.ops.upwarp.softmax_backward(x, x.T), r"y has shape \[4, 3\]; expected \[3, 4\]"),
        (lambda x: upwarp.softmax(x, mask=x.T), r"mask has shape \[4, 3\]; expected one that broadcasts"),
        (lambda x: upwarp.softmax(x, mask=x.view(torch.int32)), "mask is i32; expected bool, or f32 like x"),
    ],
)
def test_refusals(call: Callable[[Tensor], object], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        call(random(3, 4))
