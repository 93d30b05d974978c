"""What the judge tells a learner whose code is wrong."""

import os
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

import pytest
from built import BUILD, HANG_SECONDS
from judging import SOLUTIONS, judge, needs_gpu, on_both, run_judge, upwarp


def quoted_lines(failure: Any) -> str:
    places = [line for finding in failure["findings"] for line in finding["lines"]]
    return "\n".join(Path(place["file"]).read_text().splitlines()[place["line"] - 1] for place in places)


@pytest.mark.parametrize(
    ("name", "file", "variant", "sizes", "pattern"),
    [
        ("add", "add_variants.cu", "three_blocks", {"n": 751}, "unwritten_tail"),
        ("add", "add_variants.cu", "imprecise", {"n": 1}, "imprecise"),
        ("reduce", "reduce.cu", "not_zeroed", {"n": 1}, "nan"),
        ("transpose", "transpose.cu", "copies", {"rows": 2, "columns": 2}, "transposed"),
        ("transpose", "transpose.cu", "one_row_of_tiles", {"rows": 33, "columns": 1}, "unwritten_tail"),
    ],
)
def test_smallest_failing_shape_and_pattern(
    name: str, file: str, variant: str, sizes: dict[str, int], pattern: str
) -> None:
    failure = judge(name, file, variant)["failure"]
    assert failure["sizes"] == sizes
    assert failure["pattern"] == pattern


def test_failure_in_words() -> None:
    text = run_judge("add", "add_variants.cu", "blocks_rounded_down", "--seed=7").stdout
    assert "FAILED add. The smallest failing case found: n = 257\n" in text
    assert "1 of 257 outputs checked are wrong; y[256] is" in text
    assert "an unwritten tail: the last 1 of 257 elements" in text
    assert "--seed 7\n" in text


def test_a_larger_case_shows_a_pattern_that_the_smallest_cannot() -> None:
    judgement = judge("add", "add_variants.cu", "halved")
    assert judgement["failure"]["sizes"] == {"n": 1}
    assert "0.5 times" in judgement["larger_failure"]["advice"]


@pytest.mark.parametrize(
    ("name", "variant", "values"),
    [("softmax", "overflows", {"high", "low", "wide"}), ("argmax", "ignores_nan", {"nan"})],
)
def test_special_values_come_from_the_spec(name: str, variant: str, values: set[str]) -> None:
    assert judge(name, f"{name}.cu", variant)["failure"]["values"] in values


def test_write_past_the_output() -> None:
    assert "2 elements in and around y" in judge("add", "add_variants.cu", "one_too_many")["failure"]["why"]


def test_refused_launch() -> None:
    failure = judge("add", "add_variants.cu", "block_too_large")["failure"]
    assert failure["sizes"] == {"n": 1025}
    assert failure["findings"][0]["kind"] == "launch"


@pytest.mark.parametrize(
    ("name", "file", "variant", "verdict", "kind", "line"),
    [
        ("reduce", "reduce.cu", "no_barrier", "failed", "race", "races without the barrier"),
        ("add", "add_variants.cu", "unguarded", "crashed", "out_of_bounds", "reads past the end"),
        ("add", "add_variants.cu", "endless_kernel", "endless", "sync", "never ends"),
    ],
)
def test_simulators_findings(name: str, file: str, variant: str, verdict: str, kind: str, line: str) -> None:
    failure = judge(name, file, variant)["failure"]
    assert failure["verdict"] == verdict
    assert kind in {finding["kind"] for finding in failure["findings"]}
    assert line in quoted_lines(failure)


@on_both
def test_kernel_that_crashes(backend: str) -> None:
    judgement = judge("add", "add_variants.cu", "wild_pointer", backend=backend)
    assert judgement["verdict"] == "crashed"
    assert judgement["failure"]["sizes"] == {"n": 40}


def test_host_code_that_crashes() -> None:
    text = run_judge("add", "add_variants.cu", "on_the_host").stdout
    assert "CRASHED" in text
    assert "Segmentation fault" in text
    assert "the host dereferenced a pointer to device memory" in text
    assert "n is 1\n" in text


def test_exit_with_success_is_no_pass() -> None:
    assert judge("add", "add_variants.cu", "exits")["verdict"] == "crashed"


@pytest.mark.parametrize(
    ("variant", "backend"), [("endless_host", "--sim"), pytest.param("slow_kernel", "--gpu", marks=needs_gpu)]
)
def test_call_that_outlasts_the_limit(variant: str, backend: str) -> None:
    done = run_judge("add", "add_variants.cu", variant, "--limit=1", backend=backend)
    assert done.returncode == 1
    assert "DID NOT END" in done.stdout
    assert "after 1 s" in done.stdout


def test_interruption_ends_the_worker_and_leaves_no_files(tmp_path: Path) -> None:
    command = [str(BUILD / "upwarp"), "judge", "add", "add_variants.cu", "--sim", "--limit=300"]
    env = os.environ | {"VARIANT": "endless_host", "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=SOLUTIONS, env=env, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        assert "stuck\n" in process.stderr
        process.terminate()
        process.communicate(timeout=HANG_SECONDS)  # the worker holds the pipe too
    assert process.returncode == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("int x = ;", "mine.cu(1): error"),
        ("", '"solution" is undefined'),
        ('extern "C" void solution(const float *a, float *y, size_t n) {}', "too many arguments"),
        (
            'extern "C" void solution(const float *a, const float *b, float *y, size_t n);',
            "undefined reference",
        ),
    ],
)
def test_compile_error(tmp_path: Path, code: str, complaint: str) -> None:
    (tmp_path / "mine.cu").write_text(code + "\n")
    done = upwarp("judge", "add", "mine.cu", "--sim", cwd=tmp_path)
    assert done.returncode == 1
    assert complaint in done.stderr
    assert "DID NOT COMPILE" in done.stdout
    assert "solution(const float *a, const float *b, float *y, size_t n)" in done.stdout


@pytest.mark.parametrize(
    "name", ["a \"b\", 'c'; $(touch ran) `touch ran`\n\\é/$(touch ran) *.cu", os.fsdecode(b"-o\xff.txt")]
)
def test_awkward_file_names_are_data(tmp_path: Path, name: str) -> None:
    scratch, file = tmp_path / "scratch", tmp_path / name
    scratch.mkdir()
    file.parent.mkdir(exist_ok=True)
    shutil.copy(SOLUTIONS / "add.cu", file)
    before = set(tmp_path.rglob("*"))
    done = upwarp("judge", "add", "--sim", "--limit=300", "--", name, cwd=tmp_path, TMPDIR=str(scratch))
    assert done.returncode == 0, done.stderr
    assert "y[i] = a[i] + b[i];" in done.stdout
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add"], "name an exercise and a file"),
        (["argmx", "add.cu"], 'did you mean "argmax"'),
        (["add", "missing.cu"], "cannot read missing.cu"),
        (["add", "."], "is not a file"),
        (["add", "add.cu", "--shape=4x4"], "expected 1 length for add"),
        (["gemm", "add.cu", "--shape=4x4x0"], "lengths of 1 or more"),
        (["add", "add.cu", "--shape=1000000000"], "too much for the simulator"),
        (["add", "add.cu", "--limit=0"], "--limit"),
    ],
)
def test_bad_usage(arguments: list[str], message: str) -> None:
    done = upwarp("judge", *arguments, "--sim", cwd=SOLUTIONS)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
