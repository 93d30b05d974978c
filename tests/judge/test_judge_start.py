"""The starter files."""

import json
import subprocess
from pathlib import Path

import pytest
from built import TOOLKIT
from judging import upwarp

EXERCISES = [line.split()[0] for line in upwarp("start").stdout.splitlines()]


def starter(*arguments: str) -> str:
    return upwarp("start", *arguments, "-o", "-").stdout


def test_every_op_has_a_starter_that_compiles(tmp_path: Path) -> None:
    ops = {op["op"].removesuffix("_backward") for op in json.loads(upwarp("list", "--json").stdout)}
    assert ops < set(EXERCISES)
    starters = [starter(name) for name in EXERCISES]
    starters += [starter("transpose", f"--dtype={dtype}") for dtype in ("f16", "bf16", "u8", "c128")]
    assert all("void solution(" in text for text in starters)
    together = tmp_path / "all.cu"
    together.write_text(
        "".join(text.replace("solution(", f"solution{i}(") for i, text in enumerate(starters))
    )
    subprocess.run([TOOLKIT / "bin/nvcc", "-c", together], cwd=tmp_path, check=True)


def test_every_choice_has_a_task_of_its_own() -> None:
    tasks = [
        line.split(maxsplit=1)[1] for line in upwarp("start").stdout.splitlines() if line.startswith(" ")
    ]
    assert len(set(tasks)) == len(tasks) > 0


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("argmax", ["(const float *x, int64_t *y, size_t n)", "x[i] is greatest", "output y[1]"]),
        ("transpose", ["input  x[rows][columns]", "output y[columns][rows]"]),
        ("gemm", ["(const float *a, const float *b, float *d, size_t m, size_t n, size_t k)", "b[k][n]"]),
    ],
)
def test_starter_follows_the_op(name: str, parts: list[str]) -> None:
    text = starter(name)
    assert [part for part in parts if part not in text] == []


def test_untouched_starter_compiles_and_fails(tmp_path: Path) -> None:
    told = upwarp("start", "softmax", "--dtype", "f16", cwd=tmp_path).stderr
    command = told.split("run: upwarp ")[1].split()
    done = upwarp(*command, "--sim", "--limit=300", cwd=tmp_path)
    assert done.returncode == 1
    assert "nothing was written" in done.stdout


def test_work_is_not_overwritten_without_force(tmp_path: Path) -> None:
    (tmp_path / "add.cu").write_text("mine")
    assert upwarp("start", "add", cwd=tmp_path).returncode == 2
    assert (tmp_path / "add.cu").read_text() == "mine"
    assert upwarp("start", "add", "--force", cwd=tmp_path).returncode == 0
    assert (tmp_path / "add.cu").read_text() == starter("add")


def test_mistakes_write_nothing(tmp_path: Path) -> None:
    assert 'did you mean "softmax"' in upwarp("start", "sofmax", cwd=tmp_path).stderr
    assert upwarp("start", "add", "--dtype=u8", cwd=tmp_path).returncode == 2
    assert upwarp("start", "add", "-o", "no/such.cu", cwd=tmp_path).returncode == 2
    assert list(tmp_path.iterdir()) == []
