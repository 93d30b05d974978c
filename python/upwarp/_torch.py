"""Registers every descriptor as `torch.ops.upwarp.NAME`, and decides which calls need to go that way."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from . import _arrays, _native
from ._arrays import Library, Shape
from ._fake import DTYPES, fake_call
from ._native import run_directly
from ._ops import OPS, Op, Option
from ._rules import BACKWARDS, no_backward

_registry = torch.library.Library("upwarp", "DEF")


class _Recorded(torch.autograd.Function):
    """The direct path with a gradient. It does what the registered formula does, but sooner."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Any:
        ctx.op = op = arguments[-1]
        output = _kernel(op, *arguments[:-1])
        _save(op, ctx, arguments, output)
        return output

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return _backward(ctx.op, ctx, *grads)


def call(op: str, *arguments: Any) -> Any:
    if not is_dynamo_compiling():
        outputs = run_directly(op, *arguments)
        if outputs is NotImplemented:
            return _Recorded.apply(*arguments, OPS[op])  # type: ignore[no-untyped-call]
        if outputs is not None:
            return outputs
    for about, array in zip(OPS[op].inputs, arguments, strict=False):
        if not (isinstance(array, torch.Tensor) or (array is None and about.optional)):
            return _arrays.run(op, *arguments)
        if array is not None and forward_ad.unpack_dual(array).tangent is not None:
            # A registered op would silently drop the tangent.
            raise NotImplementedError(f"upwarp has no forward-mode derivative for {op}")
    return getattr(torch.ops.upwarp, op).default(*arguments)


def is_traced() -> bool:
    """Whether calls are being recorded, by a tool that takes each op to change none of its inputs."""
    return torch.compiler.is_compiling() or is_in_torch_dispatch_mode() or torch.jit.is_tracing()  # type: ignore[attr-defined,no-untyped-call]


def _option_schema(option: Option) -> str:
    return f"{option.type}{'?' if option.default is None else ''} {option.name}={option.default!r}"


def _schema(op: Op) -> str:
    inputs = [
        f"Tensor{'?' * optional} {name}{'=None' * all(later.optional for later in op.inputs[i:])}"
        for i, (name, optional) in enumerate(op.inputs)
    ]
    arguments = ", ".join([*inputs, *map(_option_schema, op.options), "str? rung=None"])
    arguments += ", int unwanted=0" if len(op.outputs) > 1 else ""
    return f"{op.name}({arguments}) -> ({', '.join(['Tensor'] * len(op.outputs))})"


def _with_defaults(op: Op, implementation: Callable[..., Any]) -> Callable[..., Any]:
    """The dispatcher leaves out trailing arguments that have their default values."""
    defaults = (*(None for _ in op.inputs), *(option.default for option in op.options), None)
    return lambda *given: implementation(op, *given, *defaults[len(given) :])


def _export(tensor: torch.Tensor) -> object:
    return torch.to_dlpack(tensor.detach())  # type: ignore[attr-defined]


def _kernel(op: Op, *arguments: Any) -> Any:
    outputs = run_directly(op.name, *arguments)
    if outputs is not None and outputs is not NotImplemented:
        return outputs
    device = arguments[0].device

    def allocate(shape: Shape, strides: Shape, dtype: torch.dtype) -> torch.Tensor:
        return torch.empty_strided(shape, strides, dtype=dtype, device=device)

    stream = torch.cuda.current_stream(device).cuda_stream if device.type == "cuda" else 0
    return _native.run(Library(_export, allocate, DTYPES, stream, False), op.name, *arguments)


def _save(op: Op, ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    tensors = inputs[: len(op.inputs)]
    ctx.shapes = [None if tensor is None else tensor.shape for tensor in tensors]
    ctx.options = op.options_in(inputs)
    if len(op.outputs) > 1:
        ctx.set_materialize_grads(False)
    if op.name in BACKWARDS and (saving := BACKWARDS[op.name].saving):
        tensors = (*(output if len(op.outputs) > 1 else [output]), *tensors)
        names = saving(**ctx.options) if callable(saving) else saving
        ctx.save_for_backward(*(tensors[op.positions[name]] for name in names))


def _backward(op: Op, ctx: Any, *grads: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
    if op.name not in BACKWARDS:
        raise no_backward(op.name)
    given = len(ctx.needs_input_grad)  # the dispatcher leaves out absent inputs at the end
    ctx.needs = (*ctx.needs_input_grad, *[False] * len(op.inputs))[: len(op.inputs)]
    used = any(grad is not None for grad in grads)
    gradients = BACKWARDS[op.name].gradients(ctx, *grads, **ctx.options) if used else ()
    return (*gradients, *[None] * given)[:given]


def _register(op: Op) -> None:
    name = f"upwarp::{op.name}"
    _registry.define(_schema(op), tags=(torch.Tag.pt2_compliant_tag,))
    # For every device, so that a CPU tensor gets our message and not the dispatcher's.
    _registry.impl(op.name, _with_defaults(op, _kernel), "CompositeExplicitAutograd")
    torch.library.register_fake(name, _with_defaults(op, fake_call), lib=_registry)
    torch.library.register_autograd(
        name, partial(_backward, op), setup_context=partial(_save, op), lib=_registry
    )


def _in_forward_mode() -> bool:
    return forward_ad._current_level >= 0


def attach() -> bool:
    """Opens the direct path. It leans on private functions for speed, and stays shut if one has gone."""
    private = (
        "_dynamo.guards._empty_strided_cuda",
        "_cuda_getDevice",
        "_len_torch_dispatch_stack",
        "_is_torch_function_mode_enabled",
        "_is_tracing",
    )
    try:
        allocate, current_device, *watchers = (reduce(getattr, name.split("."), torch._C) for name in private)
        table = torch.Tensor.__dlpack_c_exchange_api__
        _in_forward_mode()
    except AttributeError:
        return False
    plain_types = (torch.Tensor, torch.nn.Parameter)
    return _native.attach_torch(
        (
            table,
            allocate,
            DTYPES,
            plain_types,
            (*watchers, _in_forward_mode),
            torch.is_grad_enabled,
            current_device,
        )
    )


for _op in OPS.values():
    _register(_op)
attach()
