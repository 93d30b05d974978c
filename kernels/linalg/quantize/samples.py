import torch
from sampling import Sample


def quantize(x):
    x = x.float()
    scales = x.abs().amax(-1, keepdim=True) / x.new_tensor(448)
    return (x / scales).to(torch.float8_e4m3fn), scales


SAMPLES = [Sample("quantize", quantize, [(3, 10)], {})]
