import torch
import torch.nn.functional as F
from sampling import Sample

ACTIVATIONS = {"none": lambda x: x, "gelu": F.gelu, "swish": F.silu}


def gemm(a, b, c=0, *, alpha=1, beta=1, transpose_a=False, transpose_b=False, activation="none"):
    product = (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)
    return ACTIVATIONS[activation](alpha * product + beta * c)


def linear(x, weight, bias, *, activation):
    return ACTIVATIONS[activation](F.linear(x, weight, bias))


SAMPLES = [
    Sample("mm", torch.mm, [(5, 3), (3, 7)], {}, True),
    Sample("addmm", torch.addmm, [(7,), (5, 3), (3, 7)], {"alpha": 2.0, "beta": 0.25}, True),
    Sample("gemm", gemm, [(3, 5), (3, 7), (5, 1)], {"alpha": 2.0, "transpose_a": True}, True),
    Sample("gemm", gemm, [(5, 3), (2, 7, 3)], {"transpose_b": True, "activation": "swish"}, True),
    Sample("bmm", torch.bmm, [(2, 5, 3), (2, 3, 4)], {}, True),
    Sample("matmul", torch.matmul, [(2, 1, 4, 3), (5, 3, 6)], {}, True),
    Sample("linear", linear, [(2, 5, 3), (4, 3), (4,)], {"activation": "gelu"}, True),
]
