"""What the samples cannot show of batch_norm and the pools: updates in place, layouts, ties and refusals."""

from collections.abc import Callable
from itertools import product

import pytest
import torch
from cuda_tensors import assert_close, exact, moved, needs_cuda_build, random
from torch import Tensor
from torch.nn import functional

import upwarp

pytestmark = needs_cuda_build


def channels_last(*shape: int) -> Tensor:
    return moved(random(*shape).cpu().contiguous(memory_format=torch.channels_last), "cuda")


def train(x: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
    return upwarp.batch_norm(x, mean, variance, training=True, momentum=0.25)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("recorded", [False, True])
def test_training_updates_the_running_statistics(compiled: bool, recorded: bool) -> None:
    x, mean, variance = random(4, 3, 5).requires_grad_(recorded), random(3), torch.ones(3).cuda()
    their_mean, their_variance = exact(mean), exact(variance)
    step = torch.compile(train, backend="aot_eager", fullgraph=True) if compiled else train
    for _ in range(2):
        expected = functional.batch_norm(exact(x), their_mean, their_variance, training=True, momentum=0.25)
        assert_close(step(x, mean, variance), expected)
    assert_close(mean, their_mean)
    assert_close(variance, their_variance)
    assert not mean.requires_grad


@pytest.mark.parametrize(
    "layer",
    [
        lambda library, x: library.batch_norm(x, None, None, training=True),
        lambda library, x: library.max_pool2d(x, 3, 2, 1),
        lambda library, x: library.avg_pool2d(x, 2, divisor_override=3),
    ],
)
def test_channels_last_stays_so(layer: Callable[..., Tensor]) -> None:
    x = channels_last(2, 4, 5, 6).requires_grad_()
    theirs = exact(x).requires_grad_()
    y, expected = layer(upwarp, x), layer(functional, theirs)
    dy = channels_last(*y.shape)
    (dx,) = torch.autograd.grad(y, x, dy)
    assert all(t.is_contiguous(memory_format=torch.channels_last) for t in (y, dx))
    assert_close(y, expected.detach())
    assert_close(dx, *torch.autograd.grad(expected, theirs, exact(dy)))


def test_ties_and_nans_go_where_pytorchs_do() -> None:
    values = random(2, 9, 8).cpu().round()
    values[0, 3, 2:5], values[1, :4] = torch.nan, -torch.inf
    theirs = values.double().requires_grad_()
    x = values[None].cuda().requires_grad_()
    y, indices = upwarp.max_pool2d(x, 3, 1, 1, 2, return_indices=True)
    expected, their_indices = functional.max_pool2d(theirs[None], 3, 1, 1, 2, return_indices=True)
    assert torch.equal(indices.cpu(), their_indices)
    dy = random(*y.shape)
    assert_close(torch.autograd.grad(y, x, dy)[0][0], *torch.autograd.grad(expected, theirs, exact(dy)))


def test_one_image_needs_no_batch() -> None:
    x = random(2, 4, 6)
    assert_close(upwarp.avg_pool2d(x, (2, 3)), functional.avg_pool2d(exact(x), (2, 3)))


def test_the_count_of_windows_is_pytorchs() -> None:
    for width, kernel, stride, padding, dilation, ceil in product(
        (7, 8), (2, 3), (1, 3, 5), (0, 1), (1, 2), (False, True)
    ):
        x, window = torch.empty(1, 1, 7, width, device="meta"), (kernel, stride, padding, dilation, ceil)
        assert upwarp.max_pool2d(x, *window).shape == functional.max_pool2d(x, *window).shape


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: upwarp.max_pool2d(x[0, 0], 2), r"x has shape \[4, 5\]; expected \[N, C, H, W\]"),
        (lambda x: upwarp.max_pool2d(x, (2, 0)), "kernel_w is 0; expected 1 to"),
        (lambda x: upwarp.max_pool2d(x, 2, -1), "stride_h is -1; expected 1 to"),
        (lambda x: upwarp.max_pool2d(x, 2, dilation=0), "dilation_h is 0; expected 1 to"),
        (lambda x: upwarp.max_pool2d(x, 3, padding=2), "padding_h is 2; expected at most half"),
        (lambda x: upwarp.max_pool2d(x, 3, dilation=2), "its height.*a window that spans 5"),
        (lambda x: upwarp.max_pool2d(x[:, :, :0], 2, padding=1), "at least one pixel"),
        (lambda x: upwarp.max_pool2d(x, (1, 2, 3)), "kernel_size is .*; expected one number or two"),
        (lambda x: upwarp.avg_pool2d(x, 2, divisor_override=0), "divisor_override is 0"),
        (lambda x: torch.ops.upwarp.pool2d_backward(x, x, mode="avg"), r"dy has shape .*\[2, 3, 2, 2\]"),
        (lambda x: torch.ops.upwarp.pool2d_backward(x[..., :2, :2], x), "indices is absent; expected i64"),
        (lambda x: upwarp.batch_norm(x[0, 0, 0], None, None, training=True), r"expected \[N, C, ...\]"),
        (lambda x: upwarp.batch_norm(x, None, None), "expected running statistics"),
        (lambda x: upwarp.batch_norm(x, random(3), None), "running_var is absent"),
        (
            lambda x: upwarp.batch_norm(x, random(3), random(4)),
            r"running_var has shape \[4\]; expected \[3\]",
        ),
        (lambda x: upwarp.batch_norm(x, random(3), torch.ones(3).half().cuda()), "is f16; expected f32"),
        (lambda x: upwarp.batch_norm(x, random(3), random(3), eps=-1), "eps is -1"),
        (lambda x: upwarp.batch_norm(x[:1, :, 0, 0], None, None, training=True), "more than one value"),
        (lambda x: torch.ops.upwarp.batchnorm_backward(x, x, random(2), random(3)), r"mean has shape \[2\]"),
    ],
)
def test_refusals(call: Callable[[Tensor], object], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        call(random(2, 3, 4, 5))
