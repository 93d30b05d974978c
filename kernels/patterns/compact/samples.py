import torch
from sampling import Sample

SAMPLES = [Sample("compact", lambda x, mask: x.flatten(), [(4, 7), (4, 7)], {}, only_dtype=torch.uint8)]
