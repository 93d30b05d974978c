import torch
from sampling import Sample

SAMPLES = [
    Sample("sort", torch.sort, [(4, 7)], {"dim": 0, "descending": True}),
    Sample("sort_pairs", lambda keys, values: keys.sort(), [(4, 7), (4, 7)], {}, only_dtype=torch.float32),
]
