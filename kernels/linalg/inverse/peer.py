import torch
from torch import Tensor

torch.backends.cuda.preferred_linalg_library("cusolver")  # and cuBLAS for batches: these can be captured


def peer(a: Tensor) -> object:
    return torch.linalg.inv_ex(a)
