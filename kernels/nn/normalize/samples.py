from sampling import Sample
from torch.nn import functional

SAMPLES = [
    Sample("normalize", functional.normalize, [(3, 5)], {}, True),
    Sample("normalize", functional.normalize, [(4, 3)], {"p": 1, "dim": 0, "eps": 3.0}, True),
    Sample("normalize", functional.normalize, [(3, 5)], {"p": "fro"}, True),
    Sample("normalize", functional.normalize, [(3, 5)], {"p": "fro", "dim": None}, True),
]
