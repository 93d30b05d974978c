"""The generated references leave nothing out."""

import re
import sys
from pathlib import Path

import pytest
from built import BUILD, ROOT
from installing import run


@pytest.fixture(scope="module")
def pages(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("reference")
    run(sys.executable, ROOT / "docs/reference.py", folder)
    return folder


def documented(page: Path) -> set[str]:
    """The names that have a heading, a declaration and words after it."""
    return set(re.findall(r"^#+ `([\w.]+)`\n\n```\w+\n[^`]+```\n\n[^#\n]", page.read_text(), re.MULTILINE))


def test_every_exported_c_function_is_documented(pages: Path) -> None:
    exported = set(run("nm", "-D", "--defined-only", "--format=just-symbols", BUILD / "libupwarp.so").split())
    assert "uw_softmax" in exported
    assert exported | {"uw_from_dlpack", "uw_tensor", "UW_ALL_AXES"} <= documented(pages / "c-api.md")


def test_every_public_python_name_is_documented(pages: Path) -> None:
    program = "import sys; sys.modules['torch'] = None; import upwarp; print(*upwarp.__all__)"
    names = run(sys.executable, "-c", program, PYTHONPATH=str(BUILD / "python")).split()
    assert {f"upwarp.{name}" for name in names} == documented(pages / "python-api.md")
