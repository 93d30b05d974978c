"""The registration with PyTorch, on fake tensors: none of this needs a device."""

import inspect
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
import torch
from samples import SAMPLES, name_of
from sampling import Sample
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

import upwarp
from upwarp import _rules, _torch
from upwarp._ops import OPS


def meta_inputs(sample: Sample, scale: int = 1, dtype: torch.dtype = torch.float32) -> list[torch.Tensor]:
    def like(x: torch.Tensor) -> torch.Tensor:
        shape = [n if n in (1, *sample.fixed_lengths) else n * scale for n in x.shape]
        varies = x.is_floating_point() and not sample.fixed_dtypes
        return torch.empty(shape, dtype=dtype if varies else x.dtype, device="meta")

    return list(map(like, sample.inputs()))


def test_every_op_is_bound() -> None:
    sampled = {sample.call(*meta_inputs(sample))[0].removesuffix("_backward") for sample in SAMPLES}
    assert sampled == {op.removesuffix("_backward") for op in OPS}, "an op needs binding.py and samples.py"


def test_every_function_is_documented_typed_and_sampled() -> None:
    names = set(upwarp.__all__) - {"Buffer", "check", "prepare_spmv", "rungs"}
    assert names == set(map(name_of, SAMPLES))
    for name in names:
        function = getattr(upwarp, name)
        parameters = inspect.signature(function).parameters
        assert function.__doc__ and "rung" in parameters
        assert set(function.__annotations__) == {*parameters, "return"}


@pytest.mark.parametrize("sample", SAMPLES, ids=name_of)
def test_fake_outputs_are_like_pytorchs(sample: Sample) -> None:
    inputs = meta_inputs(sample, dtype=sample.only_dtype or torch.half)
    expected = sample.reference(*inputs)
    with FakeTensorMode():
        output = sample.ours(*(torch.empty(x.shape, dtype=x.dtype, device="cuda") for x in inputs))
    assert (output.shape, output.dtype, output.device.type) == (expected.shape, expected.dtype, "cuda")
    assert output.is_contiguous()


@pytest.mark.parametrize("sample", SAMPLES, ids=name_of)
@pytest.mark.slow
def test_one_graph_serves_every_shape(sample: Sample) -> None:
    traced = []

    def backend(graph: torch.fx.GraphModule, inputs: list[Any]) -> Any:
        traced.append(graph)
        return graph

    def output_and_traced_shape(*inputs: torch.Tensor) -> Any:
        output = sample.ours(*inputs)
        return output, output.shape

    torch.compiler.reset()
    compiled = torch.compile(output_and_traced_shape, backend=backend, fullgraph=True, dynamic=True)
    for scale in (2, 6):
        inputs = meta_inputs(sample, scale)
        assert compiled(*inputs)[1] == sample.reference(*inputs).shape
    (graph,) = traced
    assert "torch.ops.upwarp." in graph.code


def test_a_wrong_rule_for_shapes_is_caught(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delitem(_rules.SHAPES, "transpose")
    with pytest.raises(RuntimeError, match="transpose: its `shapes_of` rule gives"):
        make_fx(lambda x: upwarp.transpose(x), tracing_mode="symbolic")(torch.empty(3, 5))


@pytest.mark.parametrize("sample", SAMPLES, ids=name_of)
def test_a_gradient_is_given_or_refused_by_name(sample: Sample) -> None:
    inputs = meta_inputs(sample)
    varied = [x for i, x in enumerate(inputs) if sample.has_gradient(i)] or inputs[:1]
    varied = [x.requires_grad_(x.is_floating_point()) for x in varied]
    output = sample.ours(*inputs)
    if sample.differentiable:
        gradients = torch.autograd.grad(output, varied, torch.empty_like(output))
        assert [gradient.shape for gradient in gradients] == [x.shape for x in varied]
    elif output.is_floating_point() and not sample.name.endswith("_with_gradient"):
        with pytest.raises(NotImplementedError, match=r"upwarp has no backward for \w+:"):
            output.sum().backward()
    else:
        assert not output.requires_grad


def test_refusals_carry_the_c_message() -> None:
    x = torch.empty(2, 3, device="meta")
    with pytest.raises(ValueError, match="softmax: x is on the CPU; expected GPU memory"):
        upwarp.softmax(torch.ones(3))
    with pytest.raises(ValueError, match="softmax: x is f64; expected f32, f16 or bf16"):
        upwarp.softmax(x.double())
    with pytest.raises(ValueError, match="x has a dtype that upwarp does not know"):
        upwarp.transpose(x.to(torch.float8_e5m2fnuz))
    with pytest.raises(ValueError, match=r"gemm: b has shape \[2, 3\]; expected 3 rows"):
        upwarp.mm(x, x)
    with pytest.raises(ValueError, match="kind is 'median'; expected one of sum, prod, mean"):
        upwarp.reduce(x, "median")  # type: ignore[arg-type]
    with pytest.raises(ValueError, match="x has rank 9; expected 0 to 8"):
        upwarp.sum(x.new_empty([1] * 9))


@pytest.mark.parametrize("devices", [("cuda:0", "cuda:1"), ("cuda:0", "cpu")])
def test_fake_tensors_on_two_devices_are_refused(devices: tuple[str, str]) -> None:
    with FakeTensorMode(), pytest.raises(ValueError, match=f"add: b is on {devices[1]}; expected cuda:0"):
        upwarp.add(*(torch.empty(3, device=device) for device in devices))


def test_the_direct_path_stays_shut_if_pytorch_drops_a_private_function(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    monkeypatch.delattr(torch._C, "_len_torch_dispatch_stack")
    assert not _torch.attach()


def test_rungs_lists_the_ladder() -> None:
    assert next(iter(upwarp.rungs("softmax"))) == "naive"
    with pytest.raises(ValueError, match="op is 'mm'; expected one of add, "):
        upwarp.rungs("mm")


def test_the_package_works_without_pytorch() -> None:
    program = "import sys; sys.modules['torch'] = None; import upwarp; upwarp.softmax([1.0])"
    environment = os.environ | {"PYTHONPATH": str(Path(upwarp.__file__).parents[1])}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert "TypeError: softmax: x is a list; expected an array with __dlpack__" in done.stderr
