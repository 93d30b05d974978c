import torch
from sampling import Sample


def histogram(x, bins, low, high):
    places = ((x - low) * bins / (high - low)).floor().clamp(max=bins - 1).where(x <= high, -1)
    return (places.reshape(-1, 1) == torch.arange(bins, device=x.device)).sum(0)


SAMPLES = [Sample("histogram", histogram, [(4, 7)], {"bins": 4, "low": -1, "high": 1})]
