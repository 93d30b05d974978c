"""How a call on PyTorch's tensors travels: the direct path, the dispatcher, autograd, streams and memory."""

import sys
from typing import Any

import pytest
import torch
from cuda_tensors import IN_SIMULATOR, assert_close, exact, moved, needs_cuda_build, needs_gpu, random
from plain_array import PlainArray
from samples import FLOAT_SAMPLES, name_of
from sampling import Sample, with_gaps
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

import upwarp
from upwarp import _native, _torch

pytestmark = needs_cuda_build


def goes_directly(x: torch.Tensor) -> bool:
    return isinstance(_native.run_directly("transpose", x, None), torch.Tensor)


@pytest.fixture(params=["direct", "registered"])
def either_path(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    if request.param == "registered":
        monkeypatch.setattr(_torch, "run_directly", lambda *call: None)


@pytest.mark.parametrize("sample", FLOAT_SAMPLES, ids=name_of)
def test_values(sample: Sample, either_path: None) -> None:
    inputs = sample.inputs()
    assert_close(sample.ours(*(moved(with_gaps(x), "cuda") for x in inputs)), sample.expected(*inputs))


def test_only_plain_calls_go_directly() -> None:
    class Subclass(torch.Tensor):
        pass

    x = random(4, 4)
    weight, pairs = torch.nn.Parameter(x), x.view(torch.complex64)
    assert goes_directly(x) and goes_directly(pairs)
    with torch.no_grad():
        assert goes_directly(weight)
    with torch.inference_mode():
        assert upwarp.transpose(weight).is_inference()
    for special in (weight, x.as_subclass(Subclass), x.cpu(), pairs.conj(), pairs.conj().imag):
        assert not goes_directly(special)


def test_a_tracer_sees_the_call() -> None:
    assert "upwarp.softmax" in make_fx(lambda x: upwarp.softmax(x))(random(3)).code


def finite_differences(sample: Sample, inputs: list[torch.Tensor], position: int, grad: torch.Tensor) -> Any:
    """The slope of `(output * grad).sum()` along each element of one input, in float64."""
    step, x = 1e-6, inputs[position].double()

    def total(change: torch.Tensor) -> torch.Tensor:
        return (sample.expected(*inputs[:position], x + change, *inputs[position + 1 :]) * grad).sum()

    changes = step * torch.eye(x.numel(), dtype=x.dtype).view(-1, *x.shape)
    return torch.stack([(total(change) - total(-change)) / (2 * step) for change in changes]).view(x.shape)


@pytest.mark.parametrize("sample", [sample for sample in FLOAT_SAMPLES if sample.differentiable], ids=name_of)
def test_gradients(sample: Sample, either_path: None) -> None:
    """Of all inputs together, and of each alone."""
    if sample.name == "mean" and IN_SIMULATOR:
        pytest.skip("divides with a kernel of PyTorch's")
    values = sample.inputs()
    grad = random(*sample.expected(*values).shape)
    varied = [i for i in range(len(values)) if sample.has_gradient(i)]
    expected = {i: finite_differences(sample, values, i, exact(grad)) for i in varied}
    for wanted in {tuple(varied), *((i,) for i in varied)}:
        inputs = [moved(x, "cuda").requires_grad_(i in wanted) for i, x in enumerate(values)]
        gradients = torch.autograd.grad(sample.ours(*inputs), [inputs[i] for i in wanted], grad)
        for i, ours in zip(wanted, gradients, strict=True):
            assert_close(ours, expected[i])


@needs_gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("sample", [sample for sample in FLOAT_SAMPLES if sample.differentiable], ids=name_of)
def test_gradients_are_pytorchs(sample: Sample, dtype: torch.dtype) -> None:
    """PyTorch works in float64 on the same rounded values."""
    dtype = sample.only_dtype or dtype
    values = [x.cuda().to(dtype) if x.is_floating_point() else x.cuda() for x in sample.inputs()]
    grad = random(*sample.expected(*values).shape).to(dtype)

    def gradients(function: Any, dtype: torch.dtype) -> Any:
        inputs = sample.with_gradients(
            [x.to(dtype if x.is_floating_point() else x.dtype, copy=True) for x in values]
        )
        return torch.autograd.grad(function(*inputs), [x for x in inputs if x.requires_grad], grad.to(dtype))

    for ours, theirs in zip(
        gradients(sample.ours, dtype), gradients(sample.reference, torch.float64), strict=True
    ):
        allowed = max(2 * torch.finfo(dtype).eps, 1e-5) * max(theirs.abs().max().item(), 1)
        torch.testing.assert_close(ours.double(), theirs, rtol=0, atol=allowed)


def test_a_missing_backward_is_named(either_path: None) -> None:
    x = random(3).requires_grad_()
    assert not upwarp.argmax(x).requires_grad
    with pytest.raises(NotImplementedError, match="no backward for scan"):
        upwarp.scan(x).backward(x)


def test_a_tangent_is_refused_and_not_dropped() -> None:
    x = random(3)
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="no forward-mode derivative"):
        upwarp.softmax(forward_ad.make_dual(x, x))
    with pytest.raises(NotImplementedError, match="no forward-mode derivative"):
        torch.func.jvp(upwarp.softmax, (x,), (x,))


def test_outputs_and_workspace_are_pytorchs() -> None:
    x = random(64, 128, 2)[..., 0]  # the rung takes only a packed copy of this
    size = x.numel() * x.element_size()
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    y = upwarp.softmax(x, rung="registers")
    assert torch.cuda.memory_allocated() - before == size
    assert torch.cuda.max_memory_allocated() - before >= 2 * size
    del y
    assert torch.cuda.memory_allocated() == before


def test_calls_leak_no_references() -> None:
    x = random(4, 4, 2)[..., 0]
    before = sys.getrefcount(x), sys.getrefcount(torch.float32), torch.cuda.memory_allocated()
    for _ in range(10):
        upwarp.softmax(x)
        with pytest.raises(ValueError, match="rung is"):
            upwarp.softmax(x, rung="none")
    assert (sys.getrefcount(x), sys.getrefcount(torch.float32), torch.cuda.memory_allocated()) == before


def test_a_buffer_and_a_tensor_share_memory() -> None:
    x = random(3, 5)
    buffer: Any = upwarp.add(PlainArray(x.cpu().numpy().copy()), x)  # type: ignore[type-var]
    first, second = torch.from_dlpack(buffer), torch.from_dlpack(buffer)
    del buffer
    assert first.data_ptr() == second.data_ptr()
    assert_close(second, 2 * exact(x))


def test_refusals() -> None:
    x = random(3)
    with pytest.raises(ValueError, match="add: b is on the CPU; expected GPU memory"):
        upwarp.add(x, x.cpu())
    with pytest.raises(ValueError, match="add: a is on the CPU; expected GPU memory"):
        upwarp.add(x.cpu(), x)
    with pytest.raises(ValueError, match="softmax: x is i32; expected f32, f16 or bf16"):
        upwarp.softmax(x.view(torch.int32))
    with pytest.raises(ValueError, match="softmax: axis is 1; expected -1 to 0"):
        upwarp.softmax(x, 1)
    with pytest.raises(TypeError, match="add: b is a float; expected"):
        upwarp.add(x, 1.0)  # type: ignore[type-var]


@needs_gpu
def test_pending_signs_are_applied() -> None:
    z = random(4, 6).view(torch.complex64).conj()
    assert torch.equal(upwarp.transpose(z), z.mT)
    assert torch.equal(upwarp.transpose(z.imag), z.imag.mT)


@needs_gpu
def test_vmap() -> None:
    x = random(3, 4, 5)
    assert_close(torch.vmap(upwarp.sum)(x), exact(x).sum((1, 2)))


@needs_gpu
@pytest.mark.parametrize("requires_grad", [False, True])
def test_the_current_stream_is_used(requires_grad: bool) -> None:
    x = torch.zeros(1 << 20, device="cuda", requires_grad=requires_grad)
    with torch.cuda.stream(torch.cuda.Stream()):
        upwarp.sum(x)  # the first call allocates, which can wait for the GPU and so hide a wrong stream
        torch.cuda.synchronize()
        torch.cuda._sleep(50_000_000)
        x.detach().fill_(1)
        assert upwarp.sum(x).item() == x.numel()
