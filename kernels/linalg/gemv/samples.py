import torch
from sampling import Sample

SAMPLES = [
    Sample("gemv", lambda mat, vec, alpha: alpha * mat @ vec, [(5, 8), (8,)], {"alpha": 2.0}),
    Sample("mv", torch.mv, [(5, 3), (3,)], {}),
    Sample("addmv", torch.addmv, [(5,), (5, 3), (3,)], {"alpha": 2.0, "beta": 0.25}),
]
