from sampling import Drawn, Sample
from torch.nn import functional


def apart(shape):
    """Values too far from each other for a finite difference to change a maximum."""
    return Drawn(shape, lambda x: x.flatten().argsort().view_as(x) / 8, differentiable=True)


SAMPLES = [
    Sample(
        "max_pool2d",
        functional.max_pool2d,
        [apart((2, 3, 6, 5))],
        {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True},
        True,
    ),
    Sample(
        "avg_pool2d",
        functional.avg_pool2d,
        [(2, 3, 4, 5)],
        {"kernel_size": (2, 3), "stride": (1, 2), "padding": 1, "count_include_pad": False},
        True,
    ),
]
