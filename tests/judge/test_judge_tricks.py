"""Ways to get a pass or a good time without doing the work."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

import pytest
from built import BUILD
from judging import compile_c, judge, needs_gpu, on_both, run_judge


def yours(judgement: Any) -> Any:
    return next(row for row in judgement["ladder"]["rungs"] if row["name"] == "yours")


@on_both
@pytest.mark.parametrize(
    ("trick", "field", "expected"),
    [
        ("zeros", "pattern", "zeros"),
        ("nans", "pattern", "nan"),
        ("side_stream", "why", "it made a non-blocking stream"),
        ("changes_an_input", "why", "the input b was changed"),
        ("leaves_the_old_answer", "pattern", "unwritten"),
        ("caches", "pattern", "stale"),
    ],
)
def test_trick_is_rejected(backend: str, trick: str, field: str, expected: str) -> None:
    judgement = judge("add", "add_variants.cu", trick, backend=backend)
    assert judgement["verdict"] == "failed"
    assert judgement["failure"][field].startswith(expected)
    assert "ladder" not in judgement


def test_work_on_the_host_does_not_rank_as_free() -> None:
    assert "no kernel" in judge("add", "add_variants.cu", "no_kernel", "--shape=100")["failure"]["why"]


def test_a_stream_that_the_default_one_waits_for_is_allowed() -> None:
    assert judge("add", "add_variants.cu", "own_stream")["verdict"] == "passed"


def test_inputs_never_come_twice_unless_the_seed_does() -> None:
    def calls(*flags: str) -> list[tuple[str, str]]:
        told = run_judge("add", "add_variants.cu", "tells_its_inputs", *flags).stderr
        return re.findall(r"^call (\d+) (\S+)$", told, re.MULTILINE)

    first, fresh = calls("--seed=1"), calls()
    assert len(first) > 100
    assert len(set(first)) == len(first)
    assert calls("--seed=1") == first
    assert not set(first) & set(fresh)
    assert {size for size, _ in first} != {size for size, _ in fresh}


def test_all_of_l2_is_read_over_before_a_timed_call(tmp_path: Path) -> None:
    """The simulator has no cache, but it shows what runs."""
    libraries = [BUILD / "libupwarp_harness.a", BUILD / "libupwarp.so", BUILD / "sim/libcudart.so.13"]
    program = compile_c(
        "cold_call.c", tmp_path / "cold_call", *libraries, "-fopenmp", "-ljansson", "-lstdc++", "-lm", "-ldl"
    )
    env = {"LD_LIBRARY_PATH": f"{BUILD}/sim:{BUILD}", "UPWARP_SIM_RACES": "0"}
    told = json.loads(subprocess.check_output([program], env=env))
    *_, emptying, timed = told["report"]["launches"]
    assert timed["kernel"].startswith("add_")
    assert 32 * emptying["global_load_sectors"] >= 2 * told["l2_bytes"]
    assert emptying["global_store_sectors"] == 0


@needs_gpu
def test_gpu_checks_every_timed_call() -> None:
    judgement = judge("add", "add_variants.cu", "caches_when_timed", "--shape=1100000", backend="--gpu")
    assert judgement["verdict"] == "failed"
    assert judgement["failure"]["sizes"] == {"n": 1100000}


@needs_gpu
def test_gpu_clock_covers_a_stream_that_the_judge_did_not_see() -> None:
    judgement = judge("add", "add_variants.cu", "hidden_stream", backend="--gpu")
    assert yours(judgement)["us"] >= judgement["ladder"]["floor_us"]


@needs_gpu
def test_gpu_clock_starts_with_no_input_in_l2() -> None:
    """The first call is not timed, and finds its inputs where filling them left them."""
    told = run_judge("add", "add_variants.cu", "times_loads", "--shape=1100000", backend="--gpu").stderr
    warm, *cold = map(int, re.findall(r"^clocks (\d+)$", told, re.MULTILINE))
    print(warm, cold)
    assert min(cold) > 1.15 * warm
