import torch
from sampling import Drawn, Sample

FAR_FROM_SINGULAR = Drawn((3, 5, 5), lambda x: x + 6 * torch.eye(5).flip(0))

SAMPLES = [
    Sample("inverse", torch.linalg.inv, [FAR_FROM_SINGULAR], {}, only_dtype=torch.float32),
    Sample("inverse_ex", torch.linalg.inv_ex, [FAR_FROM_SINGULAR], {}, only_dtype=torch.float32),
]
