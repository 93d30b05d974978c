import torch
from sampling import Sample


def gemm(
    a,
    b,
    c=0,
    *,
    alpha=1,
    beta=1,
    transpose_a=False,
    transpose_b=False,
):
    return alpha * (a.T if transpose_a else a) @ (b.T if transpose_b else b) + beta * c


SAMPLES = [
    Sample("mm", torch.mm, [(5, 3), (3, 7)], {}, True),
    Sample("addmm", torch.addmm, [(7,), (5, 3), (3, 7)], {"alpha": 2.0, "beta": 0.25}, True),
    Sample("gemm", gemm, [(3, 5), (3, 7), (5, 1)], {"alpha": 2.0, "transpose_a": True}, True),
    Sample("gemm", gemm, [(5, 3), (7, 3)], {"transpose_b": True}, True),
]
