"""Times PyTorch, eager and compiled, on a scoreboard case, the way that `upwarp bench` times the rest."""

import inspect
import math
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

Case = dict[str, Any]
Function = Callable[..., Any]
Inputs = dict[str, torch.Tensor]

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))  # for the ops' peer.py

# cuDNN at its fastest, and at our precision.
torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = False

DTYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "e4m3": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "f64": torch.float64,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "u8": torch.uint8,
    "u16": torch.uint16,
    "u32": torch.int32,  # the same work, in a dtype that PyTorch's ops take
    "u64": torch.int64,
    "bool": torch.bool,
    "c64": torch.complex64,
    "c128": torch.complex128,
}
CACHES_OF_DATA = 3
MOST_SETS = 512
MOST_CALLS = 1024
GRAPH_MICROSECONDS = 4000
REPLAYS = 7
BRIEF_GRAPH_MICROSECONDS = 1000
BRIEF_REPLAYS = 3


def peer_module(op: str) -> ModuleType | None:
    for path in ROOT.glob(f"kernels/*/{op.replace('_backward', '/backward')}/peer.py"):
        return import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    return None


def called_by_name(function: Function, case: Case) -> Function:
    """Gives a function the options and inputs that it names, with None for an absent input."""
    known = case["options"] | {"outputs": tuple(case["outputs"])}
    parameters = inspect.signature(function).parameters
    fixed = {name: known.get(name) for name in parameters if name not in case["inputs"]}
    names = [name for name in parameters if name in case["inputs"]]
    return lambda inputs: function(**{name: inputs[name] for name in names}, **fixed)


def peers_for(op: str, case: Case) -> list[Function]:
    """Each function of the op's peer.py whose name starts with `peer` is a way to do the job."""
    module = peer_module(op)
    ways = [way for name, way in vars(module).items() if name.startswith("peer")] if module else []
    return [called_by_name(way, case) for way in ways]


def draw(about: dict[str, Any]) -> torch.Tensor:
    """Follows a recipe of harness/values.h. Random bits and unlisted arrays are drawn as uniform."""
    shape, dtype, kind = about["shape"], DTYPES[about["dtype"]], about["kind"]
    if about["values"] is not None:
        return torch.tensor(about["values"], device="cuda").view(shape).to(dtype)
    if kind in ("integers", "ascending"):
        steps = torch.randint(int(about["range"]), shape, device="cuda")
        steps = steps.flatten().sort().values.view(shape) if kind == "ascending" else steps
        return steps.mul_(about["step"]).add_(about["low"]).to(dtype)
    if dtype.is_floating_point:
        low, high = about["centre"] - about["spread"], about["centre"] + about["spread"]
        drawn_as = torch.float16 if dtype.itemsize == 1 else dtype
        return torch.empty(shape, dtype=drawn_as, device="cuda").uniform_(low, high).to(dtype)
    return torch.randint(2 if dtype == torch.bool else 2**32, shape, device="cuda").to(dtype)


def make_input(about: dict[str, Any]) -> torch.Tensor:
    values = draw(about)
    shape, strides, start = about["shape"], about["strides"], about["start"]
    if list(values.stride()) == strides and not start:
        return values
    reach = sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))
    return values.new_empty(start + reach + 1).as_strided(shape, strides, start).copy_(values)


def make_inputs(op: str, case: Case) -> Inputs:
    return for_peers(op, case, {name: make_input(about) for name, about in case["inputs"].items()})


def for_peers(op: str, case: Case, inputs: Inputs) -> Inputs:
    """A peer.py may have a function `better_inputs`, whose results replace drawn ones and are not timed."""
    better = getattr(peer_module(op), "better_inputs", None)
    return inputs | called_by_name(better, case)(inputs) if better else inputs


def microseconds_of(work: Callable[[], object]) -> float:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    work()
    stop.record()
    stop.synchronize()
    return float(1000 * start.elapsed_time(stop))


def time_function(function: Function, sets: list[Inputs], rest: float, brief: bool = False) -> float:
    length, replays = (BRIEF_GRAPH_MICROSECONDS, BRIEF_REPLAYS) if brief else (GRAPH_MICROSECONDS, REPLAYS)
    function(sets[0])
    estimate = microseconds_of(lambda: function(sets[0]))
    calls = math.ceil(min(length / estimate, MOST_CALLS) / len(sets)) * len(sets)
    outputs = {}  # kept, or the allocator would hand every call the same, cached, memory
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for call in range(calls):
            outputs[call % len(sets)] = function(sets[call % len(sets)])
    time.sleep(rest)
    graph.replay()
    return statistics.median(microseconds_of(graph.replay) for _ in range(replays)) / calls


def is_capturable(op: str) -> bool:
    """A peer.py says `CAPTURABLE = False` if its calls wait for the GPU, so that no graph can hold them."""
    return getattr(peer_module(op), "CAPTURABLE", True)


def time_plain_calls(function: Function, sets: list[Inputs]) -> float:
    function(sets[0])
    return statistics.median(microseconds_of(partial(function, sets[i % len(sets)])) for i in range(REPLAYS))


def compiled(function: Function) -> Function:
    torch.compiler.reset()  # a fresh specialisation, however many shapes came before
    return torch.compile(function, dynamic=False)


def fill_compile_cache(op: str, case: Case) -> None:
    for peer in peers_for(op, case) if is_capturable(op) else ():
        compiled(peer)(make_inputs(op, case))
    torch.cuda.synchronize()
    torch.cuda.empty_cache()


def set_count(case: Case) -> int:
    l2_bytes: int = torch.cuda.get_device_properties().L2_cache_size
    return min(math.ceil(CACHES_OF_DATA * l2_bytes / float(case["bytes"])), MOST_SETS)


def time_case(op: str, case: Case) -> dict[str, float]:
    """Microseconds per call, by the peer's name."""
    peers = peers_for(op, case)
    if not peers:
        return {}
    sets = [make_inputs(op, case) for _ in range(set_count(case))]
    if not is_capturable(op):
        return {"PyTorch": min(time_plain_calls(peer, sets) for peer in peers)}
    rest = case["rest_seconds"]
    return {
        "PyTorch": min(time_function(peer, sets, rest) for peer in peers),
        "torch.compile": min(time_function(compiled(peer), sets, rest) for peer in peers),
    }
