import os

import pytest

NO_GPU = os.environ | {"CUDA_VISIBLE_DEVICES": ""}


@pytest.mark.parametrize("command", ["climb", "list", "check", "bench", "apply", "device"])
def test_help_has_an_example(cli, command):
    assert f"example: upwarp {command}" in cli(command, "--help").stdout


def test_list_describes_rungs_and_cases(cli):
    ops = {op["op"]: op for op in cli.json("list")}
    assert ops["add"]["rungs"][0]["name"] == "naive"
    case = next(case for case in ops["reduce"]["cases"] if case["name"] == "f32 min 64x1024x1024 axis1")
    assert case["options"] == {"kind": "min", "axis": 1, "keepdim": False}
    assert case["inputs"]["x"]["shape"] == [64, 1024, 1024]
    assert "online" in cli("list", "softmax").stdout


def test_with_no_gpu_climb_says_so_and_shows_counts(cli):
    done = cli("climb", "transpose", env=NO_GPU)
    assert "simulator" in done.stderr
    assert "sectors" in done.stdout
    assert "* swizzled" in done.stdout
    assert "\033" not in done.stdout


def test_the_counters_show_each_rungs_lesson(cli):
    ladder = cli.json("climb", "transpose", "--sim", "--shape", "128x128")
    rungs = {rung["name"]: rung for rung in ladder["rungs"]}
    sectors = 128 * 128 * 4 // 32
    assert rungs["naive"]["global_store_sectors"] == 8 * sectors
    assert rungs["tiled"]["global_store_sectors"] == rungs["swizzled"]["global_store_sectors"] == sectors
    assert rungs["tiled"]["shared_load_conflicts"] == 31 * rungs["tiled"]["shared_load_requests"]
    assert rungs["padded"]["shared_load_conflicts"] == rungs["swizzled"]["shared_load_conflicts"] == 0
    assert not any("us" in rung for rung in ladder["rungs"])


def test_climb_takes_the_ops_options_and_says_why_it_skips(cli):
    ladder = cli.json(
        "climb", "--dtype", "BF16", "reduce", "--sim", "--kind", "prod", "--shape", "8X50", "--axis=0"
    )
    assert ladder["case"] == "bf16 prod 8x50 axis0"
    assert ladder["chosen"] == "columns"
    assert "no atomic multiply" in ladder["rungs"][0]["why"]


def test_a_dash_may_stand_for_an_underscore(cli):
    def case(*options):
        return cli.json("climb", "gemm", "--sim", "--shape=8x8x8", "--rung=naive", *options)["case"]

    assert case("--transpose-a") == case("--transpose_a") != case()


def test_device_in_the_simulator_measures_nothing(cli):
    device = cli.json("device", "--sim")
    assert device["simulated"]
    assert device["ceilings"] == []


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("clim gemm", 'did you mean "climb"'),
        ("climb sofmax", 'did you mean "softmax"'),
        ("climb", "which op"),
        ("climb gemm add", "one op"),
        ("climb gemm --dtyp3 f16", 'did you mean "dtype"'),
        ("climb gemm --dtype i8", "unknown gemm dtype"),
        ("climb gemm --shape 64x64", "MxNxK"),
        ("climb gemm --shape 64x-1x64", "lengths joined by x"),
        ("climb add --shape 0", "nothing to compute"),
        ("climb add --shape 99999999999999999999", "at most 2^48"),
        ("climb gemm --shape 4096x4096x4096", "too much for the simulator"),
        ("climb softmax --axis 5", "axis is 5"),
        ("climb softmax --axis last", "a whole number"),
        ("climb reduce --kind summ", 'did you mean "sum"'),
        ("climb reduce --kind summ", "expected one of: sum"),
        ("climb conv2d --stride 2", 'did you mean "stride_h" or "stride_w"?'),
        ("climb add --gpu", "no GPU"),
        ("climb add --gpu --sim", "exclude"),
        ("check softmax --rung onlin", 'did you mean "online"'),
        ("check --rung naive", "exactly one op"),
        ("check add --case nothing", "no case"),
        ("check add --arch 77", "architecture is 77"),
        ("check add --size huge", "need a GPU"),
        ("list -- nope", "unknown op"),
        ("climb softmax --dim 0", "--axis"),
        ("bench", "no GPU"),
        ("bench --sim", "no clock"),
        ("bench gemm --options alpha=2", "goes with --shapes"),
    ],
)
def test_mistakes_are_named(cli, line, words):
    done = cli(*line.split(), status=2, env=NO_GPU)
    assert words in done.stderr
    assert done.stdout == ""
