import torch
from sampling import Sample

# Drawn inputs are not sorted, so these have one element each.
SAMPLES = [
    Sample("merge", lambda a, b: torch.cat([a, b]).sort(), [(1,), (1,)], {}),
    Sample(
        "merge_pairs",
        lambda a, b, *values: torch.cat([a, b]).sort(),
        [(1,)] * 4,
        {},
        only_dtype=torch.float32,
    ),
]
