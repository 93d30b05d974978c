"""Modules made from the CUDA or PTX that a toolchain generates.

`ports/TOOL/generate.py OP FILE` writes a peer module's source, and runs in the toolchain's own Python. The
built module is kept in .tools/generated/, and needs only CUDA's runtime. So that folder can be carried to a
machine that has a GPU but not the toolchain.
"""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ports import frame
from ports.frame import ROOT

KEPT = ROOT / ".tools" / "generated"
SHARED_SOURCES = ("ports/ptx.*", "ports/linear.cuh", "harness/peer.*", "include/upwarp/tensor.h")


def kept_path(tool: str, op: str) -> Path:
    """Named after the port's sources, its toolchain and the op's names, so that a stale one is never run."""
    own = (f"ports/{tool}/{op}*", f"ports/{tool}/generate.py", f"scripts/requirements-{tool}.txt")
    names = (f"kernels/*/{op}/{op}.h", "device/attention/inputs.h")
    sources = [path for pattern in own + names + SHARED_SOURCES for path in sorted(ROOT.glob(pattern))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return KEPT / f"{tool}-{op}-{digest[:12]}.so"


def generate(tool: str, op: str, borrowed: Sequence[str] = ()) -> Path:
    """Writes the module's source. `borrowed` are further folders of packages that the toolchain imports."""
    source = KEPT / f"{tool}-{op}.cu"
    python = frame.toolchain(tool) / "bin" / "python"
    KEPT.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *borrowed])}
    command = [str(python), "-m", f"ports.{tool}.generate", op, str(source)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise frame.Failed(f"{tool}/{op} does not compile:\n{done.stdout}{done.stderr}")
    return source


def module(tool: str, op: str, *nvcc_flags: str, borrowed: Sequence[str] = ()) -> Path:
    kept = kept_path(tool, op)
    if not kept.exists():
        built = frame.compile_module(generate(tool, op, borrowed), *nvcc_flags)
        for stale in KEPT.glob(f"{tool}-{op}-*.so"):
            stale.unlink()
        Path(shutil.copy(built, kept.with_suffix(".partial"))).replace(kept)
    return kept
