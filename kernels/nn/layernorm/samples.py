from sampling import Sample
from torch.nn import functional


def add_layer_norm(x, residual, normalized_shape):
    return functional.layer_norm(x + residual, normalized_shape)


SAMPLES = [
    Sample(
        "layer_norm", functional.layer_norm, [(2, 3, 5)], {"normalized_shape": (3, 5)}, True, None, (3, 5)
    ),
    Sample("add_layer_norm", add_layer_norm, [(4, 7), (4, 7)], {"normalized_shape": (7,)}, True, None, (7,)),
]
