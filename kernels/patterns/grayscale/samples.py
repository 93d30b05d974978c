import torch
from sampling import Sample

from kernels.patterns.grayscale.peer import peer

SAMPLES = [Sample("grayscale", peer, [(5, 7, 3)], {}, only_dtype=torch.uint8, fixed_lengths=(3,))]
