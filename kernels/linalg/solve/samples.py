import torch
from sampling import Drawn, Sample

FAR_FROM_SINGULAR = Drawn((3, 5, 5), lambda x: x + 6 * torch.eye(5).flip(0))

SAMPLES = [
    Sample("solve", torch.linalg.solve, [FAR_FROM_SINGULAR, (3, 5)], {}, only_dtype=torch.float32),
    Sample("solve_ex", torch.linalg.solve_ex, [FAR_FROM_SINGULAR, (3, 5, 2)], {}, only_dtype=torch.float32),
]
