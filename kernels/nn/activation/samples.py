import torch
from sampling import Sample
from torch.nn import functional


def activation(x, kind, alpha):
    return getattr(functional, kind)(x, alpha)


SHAPE = [(2, 9)]
SAMPLES = [
    Sample("activation", activation, SHAPE, {"kind": "elu", "alpha": 2.0}, True),
    Sample("relu", functional.relu, SHAPE, {}, True),
    Sample("leaky_relu", functional.leaky_relu, SHAPE, {"negative_slope": 0.2}, True),
    Sample("elu", functional.elu, SHAPE, {"alpha": 0.5}, True),
    Sample("selu", functional.selu, SHAPE, {}, True),
    Sample("gelu", functional.gelu, SHAPE, {}, True),
    Sample("gelu", functional.gelu, SHAPE, {"approximate": "tanh"}, True),
    Sample("sigmoid", torch.sigmoid, SHAPE, {}, True),
    Sample("hardsigmoid", functional.hardsigmoid, SHAPE, {}, True),
    Sample("tanh", torch.tanh, SHAPE, {}, True),
    Sample("softplus", functional.softplus, SHAPE, {"beta": 2.0, "threshold": 2.5}, True),
    Sample("silu", functional.silu, SHAPE, {}, True),
    Sample("swiglu", lambda gate, up: functional.silu(gate) * up, 2 * SHAPE, {}, True),
]
