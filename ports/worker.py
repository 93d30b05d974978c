"""Runs a Python port for `upwarp port`, which sends a line of JSON for each case (cli/port_worker.c).

The tensors lie in one shared block of memory, between guard bands. The harness judges all of it afterwards.
"""

import inspect
import json
import mmap
import os
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import torch

from ports import frame
from ports.frame import Declined

sys.path.append(str(frame.ROOT / "bench"))
import torch_peers

Request = dict[str, Any]
Port = Callable[..., None]


@cache
def load(name: str, on_gpu: bool) -> Port:
    """A language reads UPWARP_ON_GPU as it is imported, to choose between its compiler and its stand-in."""
    os.environ["UPWARP_ON_GPU"] = str(int(on_gpu))
    port: Port = import_module(name).run
    return port


def view_of(memory: torch.Tensor, about: dict[str, Any]) -> torch.Tensor:
    if any(stride < 0 for stride in about["strides"]):
        raise Declined("PyTorch has no negative strides")
    dtype = torch_peers.DTYPES[about["dtype"]]
    first = about["first_byte"] // dtype.itemsize
    return memory.view(dtype).as_strided(about["shape"], about["strides"], first)


def arguments_for(port: Port, request: Request, memory: torch.Tensor) -> dict[str, Any]:
    names = inspect.signature(port).parameters
    if unknown := [name for name in [*request["tensors"], *request["changed_options"]] if name not in names]:
        raise Declined(f"it takes no {unknown[0]}")
    options = {name: value for name, value in request["options"].items() if name in names}
    return options | {name: view_of(memory, about) for name, about in request["tensors"].items()}


def microseconds_of(port: Port, request: Request, memory: torch.Tensor) -> float:
    """As PyTorch's peers are timed. The first set of tensors is the one that will be judged."""
    copies = [memory.clone() for _ in range(torch_peers.set_count(request) - 1)]
    sets = [arguments_for(port, request, each) for each in [memory, *copies]]
    return torch_peers.time_function(lambda given: port(**given), sets, request["rest_seconds"])


def answer(port: Port, request: Request) -> dict[str, Any]:
    shared = torch.frombuffer(mmap.mmap(request["memory"], 0), dtype=torch.uint8)
    memory = shared.cuda() if request["on_gpu"] else shared
    try:
        port(**arguments_for(port, request, memory))
    except Declined as why:
        return {"declined": str(why)}
    reply = {"us": microseconds_of(port, request, memory)} if request["timed"] else {}
    if request["on_gpu"]:
        shared.copy_(memory)
    return reply


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that a kernel may print
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(answer(load(sys.argv[1], request["on_gpu"]), request)), file=replies, flush=True)


if __name__ == "__main__":
    try:
        main()
    except frame.Missing as what:
        sys.exit(f"ports: {what}")
