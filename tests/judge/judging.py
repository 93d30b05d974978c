"""Runs the CLI for the tests of start, judge and profile."""

import json
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import pytest
from built import CLI, HANG_SECONDS, ROOT, TOOLKIT

HERE = Path(__file__).resolve().parent
SOLUTIONS = HERE / "solutions"
MODULES = tempfile.TemporaryDirectory()
COMPILE_ONCE = {
    "CUDACXX": str(HERE / "nvcc_once.sh"),
    "NVCC": str(TOOLKIT / "bin/nvcc"),
    "KEPT": MODULES.name,
}


def upwarp(*arguments: str | Path, cwd: Path | None = None, **env: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [CLI, *arguments],
        cwd=cwd,
        env=os.environ | env,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=HANG_SECONDS,
    )


def run_judge(
    name: str, file: str, variant: str = "", *flags: str, backend: str = "--sim"
) -> subprocess.CompletedProcess[str]:
    """`flags` come last, so they can shorten the limit that keeps a busy machine from failing a test."""
    arguments = [name, str(SOLUTIONS / file), backend, f"--limit={HANG_SECONDS}", *flags]
    return upwarp("judge", *arguments, cwd=None, VARIANT=variant, **COMPILE_ONCE)


def judge(name: str, file: str, variant: str = "", *flags: str, backend: str = "--sim") -> Any:
    done = run_judge(name, file, variant, "--json", *flags, backend=backend)
    assert done.stdout, done.stderr
    judgement = json.loads(done.stdout)
    assert done.returncode == (0 if judgement["verdict"] == "passed" else 1)
    return judgement


def compile_c(source: str, output: Path, *flags: str | Path) -> Path:
    includes = [f"-I{folder}" for folder in (ROOT, ROOT / "include", TOOLKIT / "include")]
    subprocess.run(["cc", "-D_GNU_SOURCE", *includes, HERE / source, "-o", output, *flags], check=True)
    return output


@cache
def has_gpu() -> bool:
    return upwarp("climb", "add", "--shape=1", "--once", "--gpu").returncode == 0


needs_gpu = pytest.mark.skipif(not has_gpu(), reason="there is no GPU")
on_both = pytest.mark.parametrize(
    "backend", [pytest.param("--sim", id="sim"), pytest.param("--gpu", id="gpu", marks=needs_gpu)]
)
