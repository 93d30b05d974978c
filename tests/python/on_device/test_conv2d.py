"""What the samples cannot show of conv2d: layouts, named padding, unwanted gradients and refusals."""

import pytest
import torch
from cuda_tensors import assert_close, exact, needs_cuda_build, random
from torch.nn import functional

import upwarp

pytestmark = needs_cuda_build


def channels_last(n: int, c: int, h: int, w: int) -> torch.Tensor:
    return random(n, h, w, c).permute(0, 3, 1, 2)


@pytest.mark.parametrize("padding", ["same", "valid"])
def test_named_padding_on_one_image(padding: str) -> None:
    x, weight = random(3, 6, 7), random(5, 3, 3, 2)
    options = {"padding": padding, "dilation": (1, 2)}
    assert_close(upwarp.conv2d(x, weight, **options), functional.conv2d(exact(x), exact(weight), **options))


@pytest.mark.parametrize("last", ["x", "weight"])
def test_either_input_makes_the_result_channels_last(last: str) -> None:
    x = (channels_last if last == "x" else random)(2, 3, 5, 5)
    weight = (channels_last if last == "weight" else random)(6, 3, 2, 2)
    y = upwarp.conv2d(x, weight)
    assert y.is_contiguous(memory_format=torch.channels_last)
    assert_close(y, functional.conv2d(exact(x), exact(weight)))


def test_a_first_layer_needs_only_the_weights_gradient() -> None:
    x, weight, dy = random(2, 1, 8, 8), random(6, 1, 5, 5).requires_grad_(), random(2, 6, 4, 4)
    (found,) = torch.autograd.grad(upwarp.conv2d(x, weight), weight, dy)
    assert_close(found, torch.nn.grad.conv2d_weight(exact(x), weight.shape, exact(dy)))


@pytest.mark.parametrize(
    ("x", "weight", "options", "message"),
    [
        ((4, 5), (2, 4, 1, 1), {}, r"x has shape \[4, 5\]; expected \[N, C, H, W\]"),
        ((1, 4, 5, 5), (2, 4, 3), {}, "weight has shape .*; expected .K, C / groups, R, S."),
        ((1, 4, 5, 5), (2, 3, 1, 1), {}, "weight has shape .*; expected 4 channels"),
        ((1, 4, 5, 5), (2, 4, 1, 1), {"groups": 2}, "expected 2 channels"),
        ((1, 4, 5, 5), (3, 2, 1, 1), {"groups": 2}, "groups is 2; expected a divisor"),
        ((1, 4, 5, 5), (2, 4, 1, 1), {"groups": 0}, "groups is 0"),
        ((1, 4, 5, 5), (2, 4, 3, 3), {"dilation": (1, 3)}, "its width.*spans 7"),
        ((1, 4, 5, 5), (2, 4, 1, 1), {"stride": 0}, "stride_h is 0"),
        ((1, 4, 5, 5), (2, 4, 1, 1), {"padding": (0, -1)}, "padding_w is -1"),
        ((1, 4, 5, 5), (2, 4, 1, 1), {"stride": (1, 1, 1)}, "expected one number or two"),
        ((1, 4, 5, 5), (2, 4, 1, 1), {"padding": "full"}, 'padding is "full"'),
        ((1, 4, 5, 5), (2, 4, 1, 1), {"padding": "same", "stride": 2}, "stride is .*; expected 1"),
        ((1, 4, 5, 5), (2, 4, 2, 2), {"padding": "same"}, "even span"),
    ],
)
def test_refusals(
    x: tuple[int, ...], weight: tuple[int, ...], options: dict[str, object], message: str
) -> None:
    with pytest.raises(ValueError, match=message):
        upwarp.conv2d(random(*x), random(*weight), **options)


def test_the_bias_has_one_value_for_each_filter() -> None:
    with pytest.raises(ValueError, match=r"bias has shape \[4\]; expected \[2\]"):
        upwarp.conv2d(random(1, 4, 5, 5), random(2, 4, 1, 1), random(4))


def test_the_backward_pass_checks_dy() -> None:
    dy, x, weight = random(1, 2, 5, 5), random(1, 4, 5, 5), random(2, 4, 3, 3)
    with pytest.raises(ValueError, match=r"dy has shape .*; expected \[1, 2, 3, 3\]"):
        torch.ops.upwarp.conv2d_backward(dy, x, weight, 1, 1, 0, 0, 1, 1, 1, None)
