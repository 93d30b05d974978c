"""The Python side of sweep.py: one case through our binding and through eager PyTorch."""

import itertools
import math
import os
import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import torch
import torch_peers
from torch_peers import Case, Function, Inputs

import upwarp
from upwarp._binding import call, call_for
from upwarp._ops import OPS

T = TypeVar("T")

MOST_SETS = 16  # as in harness/timing.c
MOST_CALLS = 64
RUN_SECONDS = 2e-3

warnings.simplefilter("ignore", UserWarning)  # a page for each kernel that turns a shape down
torch.compiler.set_stance("force_eager")  # some peers compile a part, which takes seconds a shape


def our_function(op: str, case: Case) -> Function:
    """The call with which the op's public functions end."""
    about = OPS[op]
    wanted = [name in case["outputs"] for name in about.outputs]
    options = [case["options"][option.name] for option in about.options]
    names = [tensor.name for tensor in about.inputs]
    run: Function = partial(call_for, wanted) if len(wanted) > 1 else call
    return lambda inputs: run(op, *map(inputs.get, names), *options, None)


def time_loop(function: Function, sets: list[Inputs]) -> float:
    """Microseconds a call on the wall clock, when Python makes one call after another."""

    in_turn = itertools.cycle(sets)

    def seconds_for(calls: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for inputs in itertools.islice(in_turn, calls):
            function(inputs)
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    seconds_for(1)
    calls = min(math.ceil(RUN_SECONDS / seconds_for(1)), MOST_CALLS)
    return 1e6 * statistics.median(seconds_for(calls) for _ in range(torch_peers.BRIEF_REPLAYS))


def unless_refused(work: Callable[[], T], who: str) -> T | None:
    """PyTorch's fastest kernels each take only some shapes and dtypes."""
    try:
        return work()
    except Exception as refusal:
        print(f"sweep: {who}: {str(refusal).strip().partition(os.linesep)[0][:120]}", flush=True)
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        os._exit(1)
    return None


def time_ours(op: str, case: Case, sets: list[Inputs]) -> float:
    try:
        return time_loop(our_function(op, case), sets)
    finally:
        upwarp.check()


def has_unknown_indices(case: Case) -> bool:
    given = [about for about in case["inputs"].values() if about["kind"] == "given"]
    return any(about["values"] is None and about["dtype"][0] in "iu" for about in given)


def draw_inputs(case: Case) -> Inputs:
    return {name: torch_peers.make_input(about) for name, about in case["inputs"].items()}


def time_case(op: str, case: Case) -> dict[str, float]:
    """`python_us` is ours in a loop, `eager_us` PyTorch's, and `graph_us` PyTorch's in a graph."""
    peers, name = torch_peers.peers_for(op, case), f"{op} {case['name']}"
    if not peers:
        return {}
    count = min(torch_peers.set_count(case), MOST_SETS)
    sets = unless_refused(lambda: [draw_inputs(case) for _ in range(count)], f"no inputs for {name}")
    if not sets:
        return {}
    times: dict[str, float] = {}

    def keep_least(column: str, measure: Callable[[], float], who: str) -> bool:
        microseconds = unless_refused(measure, f"{who} has no {column} for {name}")
        if microseconds is not None:
            times[column] = min(microseconds, times.get(column, math.inf))
        return microseconds is not None

    if not has_unknown_indices(case):
        keep_least("python_us", partial(time_ours, op, case, sets), "upwarp")
    theirs = unless_refused(lambda: [torch_peers.for_peers(op, case, s) for s in sets], f"no peer for {name}")
    if not theirs:
        return times
    for peer in peers:
        if keep_least("eager_us", partial(time_loop, peer, theirs), "a peer") and torch_peers.is_capturable(
            op
        ):
            keep_least("graph_us", partial(torch_peers.time_function, peer, theirs, 0, brief=True), "a peer")
    if "eager_us" in times:
        times.setdefault("graph_us", times["eager_us"])
    return times
