import torch
from sampling import Sample, indices


def rope(x, positions=None, *, pairing, base=10000.0, scaling="unscaled", factor=1.0):
    pairs = x.shape[-1] // 2
    positions = torch.arange(x.shape[-3], device=x.device) if positions is None else positions
    exponents = torch.arange(pairs, dtype=x.dtype, device=x.device) / pairs
    angles = positions[..., None, None].to(x.dtype) / factor / base**exponents
    a, b = x.chunk(2, -1) if pairing == "halves" else (x[..., ::2], x[..., 1::2])
    turned = a * angles.cos() - b * angles.sin(), a * angles.sin() + b * angles.cos()
    return torch.stack(turned, -2 if pairing == "halves" else -1).flatten(-2)


SAMPLES = [
    Sample("rope", rope, [(3, 2, 8)], {"pairing": "halves"}, True),
    Sample(
        "rope",
        rope,
        [(2, 3, 2, 6), indices((3,), 2000)],
        {"pairing": "interleaved", "base": 100.0, "scaling": "linear", "factor": 4.0},
        True,
    ),
]
