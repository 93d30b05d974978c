import torch
from sampling import Sample

SAMPLES = [
    Sample("scan", lambda x, exclusive: x.cumsum(-1) - x, [(4, 7)], {"exclusive": True}),
    Sample("cumsum", torch.cumsum, [(4, 7)], {"dim": 0}),
    Sample("cumprod", torch.cumprod, [(4, 7)], {"dim": 1}),
]
