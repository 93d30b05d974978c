from sampling import Sample, indices
from torch.nn import functional

SAMPLES = [
    Sample("embedding", functional.embedding, [indices((2, 4), 5), (5, 3)], {}, True, fixed_lengths=(5,))
]
