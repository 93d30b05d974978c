from sampling import Sample
from torch.nn import functional

SAMPLES = [
    Sample(
        "conv2d",
        functional.conv2d,
        [(2, 4, 5, 4), (6, 4, 3, 2), (6,)],
        {"stride": (2, 1), "padding": 1},
        True,
    ),
    Sample(
        "conv2d",
        functional.conv2d,
        [(1, 4, 5, 5), (4, 2, 3, 3)],
        {"padding": (1, 2), "dilation": (1, 2), "groups": 2},
        True,
        fixed_lengths=(3,),
    ),
]
