import torch
from sampling import Sample, constant


def matrix(k, shape):
    positions = [torch.arange(n, dtype=k.dtype, device=k.device) - n // 2 for n in shape]
    return torch.exp(-2j * torch.pi * (k @ torch.cartesian_prod(*positions).T))


def nudft_forward(image, k):
    return torch.view_as_real(matrix(k, image.shape[:-1]) @ torch.complex(*image.unbind(-1)).flatten())


def nudft_adjoint(samples, k, shape):
    return torch.view_as_real(matrix(k, shape).mH @ torch.complex(*samples.unbind(-1))).view(*shape, 2)


ALIKE = {"differentiable": True, "only_dtype": torch.float32, "fixed_lengths": (2,)}
SAMPLES = [
    Sample("nudft_forward", nudft_forward, [(3, 4, 2), constant((5, 2))], {}, **ALIKE),
    Sample("nudft_adjoint", nudft_adjoint, [(5, 2), constant((5, 2))], {"shape": (3, 4)}, **ALIKE),
]
