"""The oldest toolkit that we support, with the oldest GPU. Nothing here can run what it builds."""

from pathlib import Path

import pytest
from built import ROOT
from installing import run

NVCC = ROOT / ".tools/cuda12/bin/nvcc"


@pytest.mark.slow
@pytest.mark.skipif(not NVCC.exists(), reason="needs `scripts/setup cuda12`")
@pytest.mark.parametrize(("architecture", "ops"), [(70, ""), (90, "transpose;softmax;gemm")])
def test_the_library_builds(architecture: int, ops: str, tmp_path: Path) -> None:
    """Every op for the oldest GPU, and for Hopper some that use its clusters, TMA and wgmma."""
    assert "release 12.4" in run(NVCC, "--version")
    settings = f"-DUPWARP_ARCHITECTURES={architecture}", f"-DUPWARP_OPS={ops}"
    run("cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", *settings, CUDACXX=str(NVCC))
    run("cmake", "--build", tmp_path)
    run("cmake", "--install", tmp_path, "--prefix", tmp_path / "prefix")
    (library,) = (tmp_path / "prefix").rglob("libupwarp.so")
    assert f"{library.parent}/upwarp/runtime/libcudart.so.12" in run("ldd", library)
    assert f".target sm_{architecture}".encode() in library.read_bytes()
