"""Builds the test programs and runs them in the simulator."""

import fcntl
import hashlib
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import ptx_forms
from built import BUILD, HANG_SECONDS, NVCC, TOOLKIT

HERE = Path(__file__).resolve().parent
CACHE = BUILD / "sim-tests"
NVCC_FLAGS = [
    "-cudart",
    "shared",
    "--no-compress",
    "-lineinfo",
    "--no-device-link",
    "-std=c++17",
    f"-I{HERE}",
]


@cache
def compiler_version() -> bytes:
    return subprocess.check_output([NVCC, "--version"])


def toolkit_library(name: str) -> Path:
    return next(TOOLKIT.glob(f"lib*/{name}"))


def build(source: Path, code: str = "compute_90a", flags: Sequence[str | Path] = ()) -> Path:
    """Compiles a program, unless the cache has it. `code` is nvcc's: PTX alone unless it starts with sm_."""
    architecture = code.replace("sm_", "compute_")
    command = [NVCC, *NVCC_FLAGS, f"-gencode=arch={architecture},code={code}", str(source), *flags]
    inputs = [source, *sorted(HERE.glob("*/*.cuh")), *(flag for flag in flags if isinstance(flag, Path))]
    contents = [hashlib.sha256(path.read_bytes()).digest() for path in inputs]
    key = hashlib.sha256(repr([command, contents, compiler_version()]).encode()).hexdigest()[:16]
    program = CACHE / f"{source.stem}-{key}"

    # Parallel test workers often want the same program at once.
    CACHE.mkdir(parents=True, exist_ok=True)
    with program.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            partial = program.with_suffix(".partial")
            subprocess.run([*command, "-o", partial], check=True)
            partial.rename(program)
    return program


def generated(name: str, text: str) -> Path:
    """Puts generated source in the cache, under a path that depends only on its name and text."""
    path = CACHE / hashlib.sha256(text.encode()).hexdigest()[:16] / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as partial:
        partial.write(text)
    return Path(partial.name).replace(path)


def shared_library(name: str, code: str) -> Path:
    source = generated(f"{name}.c", code)
    partial = source.with_name(f"{name}.{os.getpid()}")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", partial], check=True)
    return partial.replace(source.with_name(name))


def build_forms(table: str, code: str = "compute_90a") -> Path:
    return build(generated(f"{table}.cu", ptx_forms.source(table)), code)


@dataclass(frozen=True)
class Run:
    status: int
    stdout: bytes
    stderr: str
    findings: list[dict[str, Any]]
    launches: list[dict[str, Any]]


def environment(**settings: str | int | Path) -> dict[str, str]:
    """One that selects the simulator. A setting such as `arch=75` becomes UPWARP_SIM_ARCH=75."""
    inherited = {name: value for name, value in os.environ.items() if "UPWARP_SIM_" not in name}
    chosen = {f"UPWARP_SIM_{name.upper()}": str(value) for name, value in settings.items()}
    return inherited | chosen | {"LD_LIBRARY_PATH": str(BUILD / "sim")}


def simulate(*command: str | Path, stdin: bytes = b"", **settings: str | int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.json"
        variables = environment(report=path, **settings)
        done = subprocess.run(command, input=stdin, env=variables, capture_output=True, timeout=HANG_SECONDS)
        stderr = done.stderr.decode(errors="replace")
        if not path.exists():
            raise RuntimeError(f"{command[0]} ended with status {done.returncode} and no report:\n{stderr}")
        report = json.loads(path.read_text())
    return Run(done.returncode, done.stdout, stderr, report["findings"], report["launches"])


def line_of(source: Path, text: str) -> int:
    """The number of the only line that holds the text."""
    (number,) = [number for number, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return number
