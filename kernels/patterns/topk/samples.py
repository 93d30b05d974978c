import torch
from sampling import Sample

SAMPLES = [Sample("topk", torch.topk, [(4, 7)], {"k": 3})]
