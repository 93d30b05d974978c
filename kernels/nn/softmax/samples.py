import torch
from sampling import Sample

SAMPLES = [
    Sample("softmax", torch.softmax, [(4, 7)], {"dim": 0}, True),
    Sample("log_softmax", torch.log_softmax, [(4, 7)], {"dim": -1}, True),
]
