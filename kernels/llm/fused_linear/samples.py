import torch
import torch.nn.functional as F
from sampling import Sample


def gated(x, weight, *, gated):
    gate, up = (x @ weight.T).chunk(2, -1)
    return F.silu(gate) * up


SAMPLES = [
    Sample("fused_linear", F.linear, [(3, 16), (5, 16)], {}, only_dtype=torch.float16, fixed_dtypes=True),
    Sample(
        "fused_linear", gated, [(2, 8), (6, 8)], {"gated": True}, only_dtype=torch.float16, fixed_dtypes=True
    ),
]
