from sampling import Drawn, Sample, constant
from torch.nn import functional

PARAMETERS = [constant((3,)), Drawn((3,), lambda x: x.abs() + 0.5), (3,), (3,)]

SAMPLES = [
    Sample("batch_norm", functional.batch_norm, [(4, 3, 5), *PARAMETERS], {"training": True}, True),
    Sample("batch_norm", functional.batch_norm, [(4, 3), *PARAMETERS], {"eps": 0.25}, True),
]
