import torch
from sampling import Sample

SAMPLES = [Sample("add", torch.add, [(3, 1, 5), (2, 3, 4, 1)], {"alpha": -0.5}, True)]
