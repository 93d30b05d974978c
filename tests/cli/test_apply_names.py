"""How `upwarp apply` names an op's inputs: in its help, and in operands of the form NAME=FILE."""

import re

import numpy as np
import pytest

LOGITS = np.random.default_rng(1).normal(size=(3, 5)).astype(np.float32)
LABELS = np.array([4, 0, 2])
CROSS_ENTROPY = "loss --kind cross_entropy"


@pytest.fixture
def apply(cli, tmp_path):
    np.save(tmp_path / "logits.npy", LOGITS)
    np.save(tmp_path / "seed=1.npy", LOGITS)
    np.save(tmp_path / "labels.npy", LABELS)
    (tmp_path / "a.mtx").write_text("%%MatrixMarket matrix coordinate real general\n3 3 1\n1 1 2\n")
    return lambda line, status=0: cli("apply", *line.split(), "-o", "y.npy", status=status, cwd=tmp_path)


@pytest.mark.parametrize(
    "operands",
    [
        "logits.npy labels=labels.npy",
        "labels=labels.npy logits.npy",
        "labels=labels.npy x=seed=1.npy",
        "seed=1.npy labels=labels.npy",
    ],
)
def test_a_name_skips_optional_inputs(apply, tmp_path, operands):
    apply(f"{CROSS_ENTROPY} {operands}")
    expected = (np.log(np.exp(LOGITS).sum(1)) - LOGITS[range(3), LABELS]).mean()
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), expected, rtol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{CROSS_ENTROPY} logits.npy labels.npy", "write labels=FILE"),
        (f"{CROSS_ENTROPY} logits.npy labels.npy --dtype f32", "write labels=FILE"),
        (f"{CROSS_ENTROPY} logits.npy", "write labels=FILE"),
        (f"{CROSS_ENTROPY} labels=labels.npy", "add x=FILE"),
        (f"{CROSS_ENTROPY} logits.npy label=labels.npy", 'did you mean "labels"'),
        (f"{CROSS_ENTROPY} x=logits.npy x=logits.npy", "x is given twice"),
        ("spmv a.mtx offsets=labels.npy", "offsets is given twice, by a.mtx and by labels.npy"),
        ("transpose x=logits.npy logits.npy", "2 input files were given; transpose takes 1"),
    ],
)
def test_mistakes_are_named(apply, line, words):
    assert words in apply(line, status=2).stderr


def test_the_help_describes_the_op(cli):
    text = cli("apply", "loss", "--help").stdout
    for pattern in [
        r"inputs:\n  x +predictions, anchors or logits\n  target +like x.*\(optional\)",
        r"outputs:\n  y +a scalar",
        r"--reduction .*\(default: mean\)",
        r"--ignore_index .*\(default: -100\)",
        r"--log_target .*\(default: false\)",
        r"--margin .*\(default: unset\)",
    ]:
        assert re.search(pattern, text), pattern


def test_rope_needs_its_pairing_named(apply, tmp_path):
    np.save(tmp_path / "heads.npy", np.ones((3, 1, 4), np.float32))
    assert "expected halves or interleaved" in apply("rope heads.npy", status=2).stderr
    apply("rope heads.npy --pairing interleaved")
