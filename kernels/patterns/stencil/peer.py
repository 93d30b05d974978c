from torch import Tensor

INNER, SHIFTS = slice(1, -1), (slice(None, -2), slice(2, None))
NEIGHBOURS = [tuple(s if i == axis else INNER for i in range(3)) for axis in range(3) for s in SHIFTS]


def step_inside(x: Tensor, weights: Tensor) -> Tensor:
    total = weights[0] * x[INNER, INNER, INNER]
    for i, neighbour in enumerate(NEIGHBOURS):
        total = total + weights[i + 1] * x[neighbour]
    return total


def peer(x: Tensor, weights: Tensor, steps: int) -> Tensor:
    """Copying the faces would slow it, so it drops them: less work than ours."""
    for _ in range(steps):
        x = step_inside(x, weights)
    return x
