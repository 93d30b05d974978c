import torch
from sampling import Sample

from kernels.patterns.filter1d.peer import peer

SAMPLES = [Sample("filter1d", peer, [(3, 9), (4,)], {"border": "reflect"}, only_dtype=torch.float32)]
