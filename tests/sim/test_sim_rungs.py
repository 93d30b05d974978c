"""Deleting a barrier, a wait or a fence that one of the library's rungs needs is caught."""

import re
from pathlib import Path

import pytest
from built import BUILD, ROOT
from toolchain import HERE, build, generated, simulate

pytestmark = pytest.mark.slow  # each links the whole library, and so again whenever that changes

LIBRARY = BUILD / "libupwarp.a"
FLAGS = ["-std=c++20", f"-I{ROOT}", f"-I{ROOT / 'include'}"]

# The op, the rung, the dtype and shapes of its inputs, the call to delete, and which of those in the file.
DELETIONS = [
    ("transpose", "tiled", "f32 64 64", "__syncthreads", 0),
    ("transpose", "tma", "f32 128 64", "mbarrier_wait", 0),
    ("transpose", "tma", "f32 128 64", "fence_before_async_reads", 0),
    ("transpose", "tma", "f32 128 64", "__syncthreads", 1),
    ("reduce", "sequential", "f32 2 1000", "__syncthreads", 1),
    ("softmax", "shared", "f32 2 1000", "__syncthreads", 1),
    ("softmax", "cluster", "f32 2 65536", "mbarrier_wait", 0),
    ("gemm", "shared_tiles", "f32 32 64 64 32", "__syncthreads", 0),
    ("gemm", "shared_tiles", "f32 32 64 64 32", "__syncthreads", 1),
    ("gemm", "mma", "bf16 128 256 256 128", "copies_wait", 0),
    ("gemm", "tma_wgmma", "bf16 128 256 256 128", "mbarrier_wait", 0),
    ("gemm", "tma_wgmma", "bf16 128 256 256 128", "wgmma_wait", 0),
]


def without_call(text, function, which):
    call = list(re.finditer(rf"\b{function}(<[^;\n]*>)?\([^;\n]*\);", text))[which]
    return text[: call.start()] + ";" + text[call.end() :]


def with_engine_inlined(text):
    """A rung of the row engine is in a header, and so is the main loop of the GEMM on `mma`."""
    included = re.search(r'#include "(device/rows/.*|device/gemm/mma_stages.cuh)"', text)
    header = (ROOT / included[1]).read_text().replace("#pragma once", "") if included else ""
    return text.replace(included[0], header) if included else text


def run_rung(op, rung, inputs, replacement=()):
    """The linker takes a rung from the archive only if the replacement does not define it."""
    program = build(HERE / "samples/run_rung.cu", flags=[*FLAGS, f"-DOP=uw_{op}_op", *replacement, LIBRARY])
    return simulate(program, rung, *inputs.split())


@pytest.mark.parametrize(("op", "rung", "inputs"), sorted({deletion[:3] for deletion in DELETIONS}))
def test_rung_is_clean_as_it_stands(op, rung, inputs):
    run = run_rung(op, rung, inputs)
    assert (run.status, run.findings) == (0, []), run.stderr


@pytest.mark.parametrize(("op", "rung", "inputs", "function", "which"), DELETIONS)
def test_deletion_is_caught_in_the_rungs_own_file(op, rung, inputs, function, which):
    (source,) = ROOT.glob(f"kernels/*/{op}/[0-9]*_{rung}.cu")
    mutant = generated(source.name, without_call(with_engine_inlined(source.read_text()), function, which))
    findings = run_rung(op, rung, inputs, [f"-I{source.parent}", mutant]).findings
    races = [finding for finding in findings if (finding["kind"], finding["severity"]) == ("race", "error")]
    assert mutant in {Path(line["file"]) for race in races for line in race["lines"]}, findings
