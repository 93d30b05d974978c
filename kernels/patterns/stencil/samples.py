import torch
from sampling import Sample


def stencil(x, weight, steps):
    for _ in range(steps):
        terms = [x, *(x.roll(shift, axis) for axis in range(3) for shift in (1, -1))]
        x = x.clone()
        x[1:-1, 1:-1, 1:-1] = (torch.stack(terms, -1) @ weight)[1:-1, 1:-1, 1:-1]
    return x


SAMPLES = [
    Sample("stencil", stencil, [(4, 5, 6), (7,)], {"steps": 2}, only_dtype=torch.float32, fixed_lengths=(7,))
]
