"""Trains one transformer block twice from the same start: on upwarp's ops, and on PyTorch's own.

The task is to name the token before the current one, which only attention can do. The script prints both loss
curves, and fails if they differ by more than float32's rounding explains.
"""

import argparse
import sys
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

import upwarp

Weights = dict[str, Tensor]
Model = Callable[[Weights, Tensor, Tensor, int], Tensor]

EPS = 1e-5
ROPE_BASE = 10000.0
IGNORED = -100
LEARNING_RATE = 3e-3  # much more, and training is chaotic: any rounding grows until the curves part
TOLERANCE = 1e-4  # of the loss. Each step's rounding carries into the next


def with_upwarp(w: Weights, tokens: Tensor, targets: Tensor, heads: int) -> Tensor:
    length, width = len(tokens), len(w["attention_norm"])
    x = upwarp.embedding(tokens, w["embedding"])

    h = upwarp.rms_norm(x, width, w["attention_norm"], EPS)
    q, k, v = (upwarp.mm(h, w[name]).view(length, heads, -1) for name in "qkv")
    q, k = (upwarp.rope(each, pairing="halves", base=ROPE_BASE) for each in (q, k))
    causal = torch.ones(length, length, dtype=torch.bool, device=x.device).tril()
    attended = []
    for head in range(heads):
        scores = upwarp.mm(q[:, head], k[:, head].T)
        shares = upwarp.softmax(scores, mask=causal, scale=(width / heads) ** -0.5)
        attended.append(upwarp.mm(shares, v[:, head]))
    update = upwarp.mm(torch.cat(attended, 1), w["out"])

    h, x = upwarp.add_rms_norm(update, x, width, w["mlp_norm"], EPS)
    update = upwarp.mm(upwarp.swiglu(upwarp.mm(h, w["gate"]), upwarp.mm(h, w["up"])), w["down"])

    h, _ = upwarp.add_layer_norm(update, x, width, w["final_norm"], w["final_bias"], EPS)
    return upwarp.cross_entropy(upwarp.mm(h, w["logits"]), targets, ignore_index=IGNORED)


def rotate(x: Tensor) -> Tensor:
    """RoPE of [heads, tokens, head_dim], for which PyTorch has no op."""
    low, high = x.chunk(2, -1)
    _, length, pairs = low.shape
    frequencies = ROPE_BASE ** -(torch.arange(pairs, dtype=torch.float64) / pairs)
    angles = torch.arange(length)[:, None] * frequencies
    cos, sin = angles.cos().to(x), angles.sin().to(x)
    return torch.cat([low * cos - high * sin, high * cos + low * sin], -1)


def with_pytorch(w: Weights, tokens: Tensor, targets: Tensor, heads: int) -> Tensor:
    length, width = len(tokens), len(w["attention_norm"])
    x = functional.embedding(tokens, w["embedding"])

    h = functional.rms_norm(x, [width], w["attention_norm"], EPS)
    q, k, v = ((h @ w[name]).view(length, heads, -1).transpose(0, 1) for name in "qkv")
    attended = functional.scaled_dot_product_attention(rotate(q), rotate(k), v, is_causal=True)
    x = x + attended.transpose(0, 1).flatten(1) @ w["out"]

    h = functional.rms_norm(x, [width], w["mlp_norm"], EPS)
    x = x + (functional.silu(h @ w["gate"]) * (h @ w["up"])) @ w["down"]

    h = functional.layer_norm(x, [width], w["final_norm"], w["final_bias"], EPS)
    return functional.cross_entropy(h @ w["logits"], targets, ignore_index=IGNORED)


def first_weights(vocabulary: int, width: int) -> Weights:
    hidden = 2 * width
    shapes = dict.fromkeys(["q", "k", "v", "out"], (width, width))
    shapes |= {"gate": (width, hidden), "up": (width, hidden), "down": (hidden, width)}
    shapes |= {"logits": (width, vocabulary)}
    weights = {name: torch.randn(shape) / shape[0] ** 0.5 for name, shape in shapes.items()}
    weights |= {name: torch.ones(width) for name in ["attention_norm", "mlp_norm", "final_norm"]}
    return weights | {"final_bias": torch.zeros(width), "embedding": torch.randn(vocabulary, width)}


def train(model: Model, start: Weights, sequences: Tensor, heads: int) -> list[float]:
    """Takes one step on each sequence, and returns the losses."""
    weights = {name: value.cuda().requires_grad_() for name, value in start.items()}
    optimizer = torch.optim.Adam(weights.values(), LEARNING_RATE)
    losses = []
    for tokens in sequences:
        targets = torch.cat([torch.tensor([IGNORED]), tokens[:-1]])
        loss = model(weights, tokens.cuda(), targets.cuda(), heads)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        losses.append(loss.item())
    return losses


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"steps": 100, "length": 128, "width": 64, "heads": 2, "vocabulary": 8}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default {default}")
    size = parser.parse_args(arguments)
    if min(vars(size).values()) < 1 or size.length < 2 or size.width % (2 * size.heads):
        parser.error("sizes must be positive, length at least 2, and width a multiple of twice the heads")

    torch.manual_seed(0)
    start = first_weights(size.vocabulary, size.width)
    sequences = torch.randint(size.vocabulary, (size.steps, size.length))
    curves = [train(model, start, sequences, size.heads) for model in (with_upwarp, with_pytorch)]
    upwarp.check()

    print("step    upwarp   PyTorch  difference")
    agree = True
    for step, (ours, theirs) in enumerate(zip(*curves, strict=True)):
        print(f"{step:4} {ours:9.6f} {theirs:9.6f} {ours - theirs:11.1e}")
        agree &= abs(ours - theirs) <= TOLERANCE
    print(f"The curves {'agree' if agree else 'do not agree'} to within {TOLERANCE}.")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
