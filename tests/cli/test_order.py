"""merge, sort and topk beyond their specs: schedules, memory, unsorted inputs and refusals."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from built import NVCC, ROOT

HERE = Path(__file__).parent
RANDOM = np.random.default_rng(1)


@pytest.fixture
def apply(cli, tmp_path):
    def run(op, *inputs, options="", outputs=1, status=0, env=None):
        paths = [tmp_path / f"{i}.npy" for i in range(len(inputs) + outputs)]
        for path, array in zip(paths, inputs, strict=False):
            np.save(path, array)
        results = paths[len(inputs) :]
        wanted = [word for path in results for word in ("-o", path)]
        done = cli(
            "apply", op, *paths[: len(inputs)], *wanted, *options.split(), "--sim", status=status, env=env
        )
        return done.stderr if status else [np.load(path) for path in results]

    return run


@pytest.mark.parametrize("sms", [1, 3, 16])
def test_the_look_back_under_several_schedules(cli, sms):
    """The number of SMs decides how many tiles run at once, and whether they are the large ones."""
    environment = os.environ | {"UPWARP_SIM_SMS": str(sms)}
    cli(
        "check",
        "sort",
        "--sim",
        "--size",
        "large",
        "--rung",
        "one_sweep",
        "--case",
        "f32 131073",
        env=environment,
    )


def test_unsigned_keys_in_large_tiles(apply):
    x = RANDOM.integers(2**32, size=140001, dtype=np.uint32)
    np.testing.assert_array_equal(apply("sort", x)[0], np.sort(x))


def test_a_cluster_sorts_stably(apply):
    x = RANDOM.integers(-500, 500, size=40000, dtype=np.int32)
    few_sms = os.environ | {"UPWARP_SIM_SMS": "16"}
    np.testing.assert_array_equal(apply("sort", x, outputs=2, env=few_sms)[1], np.argsort(x, kind="stable"))


@pytest.mark.parametrize("sample_misleads", [False, True])
def test_splitters_sort_stably(apply, sample_misleads):
    """With the least keys just where the sample is taken, the last bucket gets nearly all."""
    stretch = 12
    x = RANDOM.integers(500, size=1024 * stretch, dtype=np.int32)
    if sample_misleads:
        x[[i * stretch + (i * 0x9E3779B9 % 2**32 * stretch >> 32) for i in range(1024)]] = -1
    many_sms = os.environ | {"UPWARP_SIM_SMS": "132"}
    np.testing.assert_array_equal(apply("sort", x, outputs=2, env=many_sms)[1], np.argsort(x, kind="stable"))


@pytest.mark.parametrize(
    ("shape", "k", "sms"), [((2, 131072), 2048, 4), ((1, 151936), 50, 132), ((5, 9000), 1000, 4)]
)
@pytest.mark.parametrize("levels", [3, 10**6])
def test_a_pool_that_fills_many_times(apply, shape, k, sms, levels):
    x = np.round(RANDOM.normal(size=shape) * levels).astype(np.float32)
    _, indices = apply(
        "topk", x, options=f"--k {k}", outputs=2, env=os.environ | {"UPWARP_SIM_SMS": str(sms)}
    )
    np.testing.assert_array_equal(indices, np.argsort(-x, kind="stable")[:, :k])


def test_unsorted_inputs_stay_in_bounds(apply):
    a, b = (RANDOM.integers(1000, size=n, dtype=np.int32) for n in (20000, 15000))
    keys, values = apply("merge", a, b, a + 1, b + 1, outputs=2)
    np.testing.assert_array_equal(values, keys + 1)


KEYS = np.arange(6, dtype=np.float32)


@pytest.mark.parametrize(
    ("op", "inputs", "options", "message"),
    [
        ("topk", [KEYS], "--k 7", "k is 7; expected 0 to 6"),
        ("topk", [KEYS], "--k -1", "k is -1; expected 0 to 6"),
        ("sort", [KEYS, KEYS[:5]], "", "values has shape [5]; expected [6]"),
        ("sort", [KEYS, KEYS.astype(np.int16)], "", "values is i16; expected a dtype of 4 or 8 bytes"),
        ("merge", [KEYS.reshape(2, 3), KEYS], "", "a has shape [2, 3]; expected a vector"),
        ("merge", [KEYS, KEYS, KEYS], "", "expected both or neither"),
    ],
)
def test_refusals(apply, op, inputs, options, message):
    assert message in apply(op, *inputs, options=options, status=2)


@pytest.mark.slow
def test_the_workspace_is_within_a_tenth_of_cubs(cli, tmp_path):
    program = tmp_path / "memory"
    flags = [
        "-std=c++20",
        "-arch=compute_90",
        "--no-compress",
        "-cudart=shared",
        f"-I{ROOT}/include",
    ]
    subprocess.run(
        [NVCC, *flags, HERE / "order_memory.cu", f"-L{cli.build}", "-lupwarp", "-o", program], check=True
    )
    environment = os.environ | {"LD_LIBRARY_PATH": f"{cli.build}/sim:{cli.build}", "UPWARP_SIM_SMS": "132"}
    jobs = [
        line.split() for line in subprocess.check_output([program], env=environment, text=True).splitlines()
    ]
    assert len(jobs) == 27
    assert [job for job in jobs if int(job[1]) > 1.1 * int(job[2])] == []
