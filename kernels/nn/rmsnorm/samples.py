from sampling import Sample
from torch.nn import functional


def add_rms_norm(x, residual, normalized_shape):
    return functional.rms_norm(x + residual, normalized_shape)


SAMPLES = [
    Sample("rms_norm", functional.rms_norm, [(2, 3, 5)], {"normalized_shape": (3, 5)}, True, None, (3, 5)),
    Sample("add_rms_norm", add_rms_norm, [(4, 7), (4, 7)], {"normalized_shape": (7,)}, True, None, (7,)),
]
