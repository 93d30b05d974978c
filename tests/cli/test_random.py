"""`upwarp check --random`, and the few cases that the sanitizers get."""

import pytest


@pytest.fixture(scope="module")
def ops(cli):
    return [op["op"] for op in cli.json("list")]


def test_every_op_passes_random_cases(cli, ops):
    result = cli.json("check", "--sim", "--random", 12 * len(ops), "--seed", 1)
    assert (result["passed"], result["failures"]) == (12 * len(ops), [])
    assert [op for op in ops if not result["rungs"][op]] == []


def test_a_case_depends_only_on_its_op_and_seed(cli):
    def rungs(*ops, count, seed):
        return cli.json("check", *ops, "--sim", "--random", count, "--seed", seed)["rungs"]["softmax"]

    alone = [name for seed in range(15, 23) for name in rungs("softmax", count=1, seed=seed)]
    assert len(set(alone)) > 1
    assert rungs("add", "softmax", count=16, seed=15) == {name: alone.count(name) for name in alone}


def test_the_sanitizers_get_fewer_cases_on_every_rung(cli):
    (every,), (few,) = (cli.json("check", "grayscale", "--sim", *more) for more in ([], ["--for-sanitizer"]))
    assert few["cases"] < every["cases"] / 3
    assert all(counts["passed"] for counts in few["rungs"].values())


def test_a_limit_for_each_rung_leaves_none_out(cli):
    (result,) = cli.json("check", "topk", "--sim", "--per-rung", 2)
    assert {counts["passed"] for counts in result["rungs"].values()} <= {2, 3}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("check --seed 1", "--seed goes with --random"),
        ("check --random 0", '--random is "0"'),
        ("check --random 1 --size huge", "--random goes without"),
        ("bench --random 1 --case f32", "--random goes without"),
    ],
)
def test_mistakes_are_named(cli, arguments, words):
    assert words in cli(*arguments.split(), status=2).stderr
