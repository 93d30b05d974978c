import torch
from sampling import Drawn, Sample, constant


def gemm_fp8(a, b, scale_a, scale_b):
    return ((a.double() * scale_a) @ (b.double() * scale_b).T).bfloat16()


def eighths(shape):
    """Few enough bits that every sum is exact."""
    return Drawn(shape, lambda x: ((4 * x).round() / 8).to(torch.float8_e4m3fn))


INPUTS = [eighths((5, 3)), eighths((7, 3)), constant((5, 1)), constant((7, 1))]

SAMPLES = [Sample("gemm_fp8", gemm_fp8, INPUTS, {}, only_dtype=torch.bfloat16, fixed_dtypes=True)]
