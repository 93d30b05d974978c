import torch
from sampling import Drawn, Sample, indices


def spmv(values, offsets, columns, x):
    entry = torch.arange(len(values), device=values.device)
    in_row = (offsets[:-1, None] <= entry) & (entry < offsets[1:, None])
    return (in_row * (values * x[columns])).sum(1)


OFFSETS = Drawn((5,), lambda _: torch.tensor([0, 2, 2, 8, 9]))

SAMPLES = [Sample("spmv", spmv, [(9,), OFFSETS, indices((9,), 7), (7,)], {}, only_dtype=torch.float32)]
