import torch
from sampling import Sample

SAMPLES = [
    Sample("reduce", torch.sum, [(4, 7)], {}, True),
    Sample("sum", torch.sum, [(4, 7, 3)], {"dim": -2}, True),
    Sample("mean", torch.mean, [(4, 7)], {"dim": 0, "keepdim": True}, True),
    Sample("prod", torch.prod, [(4, 7)], {"dim": 1}),
    Sample("amin", torch.amin, [(4, 7)], {"dim": 0}),
    Sample("amax", torch.amax, [(4, 7)], {"dim": 1}),
    Sample("argmin", torch.argmin, [(4, 7)], {"keepdim": True}),
    Sample("argmax", torch.argmax, [(4, 7)], {"dim": 1}),
]
