import torch
from sampling import Drawn, Sample


def grouped_gemm(a, b, sizes):
    group = (torch.arange(len(a), device=a.device)[:, None] >= sizes.cumsum(0)).sum(1)
    return (a[:, None] * b[group]).sum(-1)


INPUTS = [(9, 5), (3, 7, 5), Drawn((3,), lambda _: torch.tensor([2, 0, 7], dtype=torch.int32))]

SAMPLES = [Sample("grouped_gemm", grouped_gemm, INPUTS, {}, only_dtype=torch.bfloat16, fixed_dtypes=True)]
