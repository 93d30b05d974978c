"""Times a training step of a layer of experts, with and without token rounding, into results/<card>-moe.tsv.
It needs PyTorch, and the package on PYTHONPATH."""

import argparse
import time
from collections.abc import Callable
from functools import partial

import torch
from moe_memory import PEER, TOP_KS, draw
from scoreboard import describe_machine, parse_with_program
from torch import Tensor

import results
import upwarp

ROUND_TO, STEPS = 128, 10
REST_SECONDS = 0.3


def microseconds_a_step(layer: Callable[[], Tensor], inputs: list[Tensor]) -> float:
    """Forward and backward. The first step is not timed."""
    torch.autograd.grad(layer(), inputs, inputs[0].detach())
    torch.cuda.synchronize()
    time.sleep(REST_SECONDS)
    events = [torch.cuda.Event(enable_timing=True) for _ in range(STEPS + 1)]
    for event in events:
        torch.autograd.grad(layer(), inputs, inputs[0].detach())
        event.record()
    torch.cuda.synchronize()
    return float(1000 * events[0].elapsed_time(events[-1]) / STEPS)


def measure(top_k: int) -> results.Row:
    case, inputs = draw(top_k, "cuda")
    x, logits, gate_up, down = inputs
    ours, theirs = (partial(layer, x, logits, gate_up, down, top_k) for layer in (upwarp.moe, PEER))
    figures = {
        "us": microseconds_a_step(ours, inputs),
        "rounded_us": microseconds_a_step(partial(ours, round_to=ROUND_TO), inputs),
        "peer_us": microseconds_a_step(theirs, inputs),
    }
    return {"case": case} | {name: f"{figure:.1f}" for name, figure in figures.items()}


def main() -> None:
    arguments = parse_with_program(argparse.ArgumentParser(description=__doc__))
    card, comments = describe_machine(arguments.upwarp)

    rows = [measure(top_k) | {"commit": arguments.commit} for top_k in TOP_KS]
    upwarp.check()
    path = results.FOLDER / f"{card}-moe.tsv"
    results.write_rows(path, [*comments, f"PyTorch: {torch.__version__}"], rows)
    print(f"moe_training: wrote {path}")


if __name__ == "__main__":
    main()
