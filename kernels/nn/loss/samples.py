from sampling import Drawn, Sample, indices
from torch.nn import functional

PAIR = [(3, 5), (3, 5)]
SIGNS = Drawn((3, 5), lambda x: x.sign())
CHANCES = Drawn((3, 5), lambda x: x.sigmoid(), differentiable=True)
LABELS = Drawn((4,), lambda x: x.sign().long())
SMOOTHED = {"ignore_index": 1, "label_smoothing": 0.25}


def hinge_loss(x, target, margin):
    return (margin - x * target).clamp(min=0).mean()


SAMPLES = [
    Sample("mse_loss", functional.mse_loss, PAIR, {}, True),
    Sample("huber_loss", functional.huber_loss, PAIR, {"reduction": "none", "delta": 0.5}, True),
    Sample("hinge_loss", hinge_loss, PAIR, {"margin": 0.5}, True),
    Sample(
        "hinge_embedding_loss", functional.hinge_embedding_loss, [(3, 5), SIGNS], {"reduction": "sum"}, True
    ),
    Sample("kl_div", functional.kl_div, [(3, 5), CHANCES], {"reduction": "batchmean"}, True),
    Sample("triplet_margin_loss", functional.triplet_margin_loss, [(3, 5)] * 3, {"margin": 0.5}, True),
    Sample(
        "cosine_embedding_loss",
        functional.cosine_embedding_loss,
        [(4, 5), (4, 5), LABELS],
        {"margin": -0.25},
        True,
    ),
    Sample("cosine_similarity", functional.cosine_similarity, PAIR, {"dim": 0}, True),
    Sample("cross_entropy", functional.cross_entropy, [(2, 4, 3), indices((2, 3), 4)], SMOOTHED, True),
    Sample(
        "cross_entropy_with_gradient",
        functional.cross_entropy,
        [(3, 5), indices((3,), 5)],
        {"reduction": "none"},
    ),
]
