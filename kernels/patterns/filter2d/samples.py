import torch
from sampling import Sample

from kernels.patterns.filter1d.peer import peer

SAMPLES = [Sample("filter2d", peer, [(2, 7, 9), (3, 4)], {}, only_dtype=torch.float32)]
