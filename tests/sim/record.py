"""Records on an H100 what the simulator's tests replay.

    PYTHONPATH=tests python3 tests/sim/record.py tests/sim/recorded

It needs nvcc and ncu, and the built CLI for the rungs' counters. A failure loses only its own recording.
The folder `details`, which git ignores, gets the values behind the digests, for finding a difference.

Where the GPU's time is scarce, compile elsewhere with --compile-only and bring the folder `programs` along.
"""

import argparse
import csv
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ptx_forms
import toolchain
from recordings import CLIMBS, COUNTER_PROGRAMS, METRICS, PROGRAMS

MACHINE_CODE = "sm_90a"
HANG_SECONDS = 90
AT_ONCE = 8  # processes that open the GPU together slow each other down

# What SHOW_EVERY_WORD adds to a line that probe.cuh prints.
LATER_WORDS = re.compile(rb"(: [0-9a-f]{16} \|(?: [0-9a-f]+){6}) .*")

Recorder = Callable[[Path, str], None]


def run(command: Sequence[str | Path], stdin: bytes = b"", **environment: str) -> bytes:
    real_runtime = toolchain.toolkit_library("libcudart.so.13").parent
    environment["LD_LIBRARY_PATH"] = f"{real_runtime}:{os.environ.get('LD_LIBRARY_PATH', real_runtime)}"
    done = subprocess.run(
        ["timeout", "--kill-after=2", str(HANG_SECONDS), *command],
        input=stdin,
        env=os.environ | environment,
        capture_output=True,
    )
    if done.returncode:
        last_words = (done.stdout[-20000:] + done.stderr[-1000:]).decode(errors="replace")
        raise RuntimeError(f"status {done.returncode} after:\n{last_words}")
    return done.stdout


def compiled(folder: Path, name: str) -> Path:
    brought = folder / "programs" / name
    if brought.exists():
        return brought
    if name in ptx_forms.TABLES:
        return toolchain.build_forms(name, MACHINE_CODE)
    return toolchain.build((PROGRAMS | COUNTER_PROGRAMS)[name], MACHINE_CODE)


def compile_only(folder: Path, name: str) -> None:
    (folder / "programs").mkdir(exist_ok=True)
    (folder / "programs" / name).unlink(missing_ok=True)
    shutil.copy(compiled(folder, name), folder / "programs" / name)


def record_forms(folder: Path, table: str) -> None:
    output = run([compiled(folder, table)], ptx_forms.program_input(table))
    (folder / f"forms_{table}.txt").write_text(ptx_forms.recording(table, output))
    (folder / "details" / f"forms_{table}.xz").write_bytes(lzma.compress(output, preset=1))


def record_program(folder: Path, name: str) -> None:
    output = run([compiled(folder, name)], SHOW_EVERY_WORD="1")
    (folder / f"{name}.txt").write_bytes(LATER_WORDS.sub(rb"\1", output))
    (folder / "details" / f"{name}.xz").write_bytes(lzma.compress(output, preset=1))


def profile(command: Sequence[str | Path], kernels: str) -> tuple[list[dict[str, str]], bytes]:
    """The metrics of each launch whose kernel's name matches, and the program's output."""
    options = ["--clock-control=none", "--cache-control=none", "--csv", "--page=raw", "--print-units=base"]
    options += [f"--metrics={','.join(METRICS.values())}", f"--kernel-name=regex:{kernels}"]
    with tempfile.NamedTemporaryFile("r") as log:
        output = run(["ncu", *options, "--print-kernel-base=function", f"--log-file={log.name}", *command])
        rows = csv.DictReader(
            line for line in Path(log.name).read_text().splitlines() if line.startswith('"')
        )
        launches = [row for row in rows if row["ID"]]  # the first row holds the units
    if not launches:
        raise RuntimeError("Nsight Compute saw no launch")
    return launches, output


def write_counters(path: Path, labels: list[str], launches: list[dict[str, str]]) -> None:
    rows = [["launch", *METRICS]]
    for label, launch in zip(labels, launches, strict=True):
        rows.append([label, *(launch[metric].replace(",", "") for metric in METRICS.values())])
    path.write_text("".join("\t".join(row) + "\n" for row in rows))


def record_counters(folder: Path, name: str) -> None:
    launches, labels = profile([compiled(folder, name)], ".")
    write_counters(folder / f"{name}.tsv", labels.decode().splitlines(), launches)


def record_climb(folder: Path, name: str) -> None:
    op, command = CLIMBS[name]
    launches, _ = profile(command, f"^{op}_")
    write_counters(folder / f"{name}.tsv", [launch["Kernel Name"] for launch in launches], launches)


def record_machine(folder: Path, name: str) -> None:
    gpu = run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv"])
    (folder / f"{name}.txt").write_bytes(gpu + toolchain.compiler_version() + run(["ncu", "--version"]))


def attempt(record: Recorder, folder: Path, name: str) -> bool:
    try:
        record(folder, name)
    except (OSError, RuntimeError, KeyError, ValueError, subprocess.CalledProcessError) as error:
        print(f"{name}: FAILED: {error}", flush=True)
        return False
    print(f"{name}: done", flush=True)
    return True


def main() -> int:
    runs: dict[str, Recorder] = dict.fromkeys(ptx_forms.TABLES, record_forms)
    runs |= dict.fromkeys(PROGRAMS, record_program) | {"machine": record_machine}
    profiles: dict[str, Recorder] = dict.fromkeys(COUNTER_PROGRAMS, record_counters)
    profiles |= dict.fromkeys(CLIMBS, record_climb)
    names = [*runs, *profiles]

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME")
    parser.add_argument("--compile-only", action="store_true")
    arguments = parser.parse_args()
    (arguments.folder / "details").mkdir(parents=True, exist_ok=True)
    if arguments.compile_only:
        runs, profiles = dict.fromkeys([*ptx_forms.TABLES, *PROGRAMS, *COUNTER_PROGRAMS], compile_only), {}

    # Only one copy of Nsight Compute can use the GPU's counters at a time.
    with ThreadPoolExecutor(min(AT_ONCE, os.cpu_count() or 1)) as pool, ThreadPoolExecutor(1) as profiler:
        outcomes = [
            executor.submit(attempt, record, arguments.folder, name)
            for executor, jobs in [(profiler, profiles), (pool, runs)]
            for name, record in jobs.items()
            if name in arguments.only
        ]
    return 0 if all(outcome.result() for outcome in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
