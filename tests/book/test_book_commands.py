"""Types what the book tells a reader with no GPU to type, and does the drills."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import course
import pytest
from built import TOOLKIT
from repo import ROOT

PAGES = [page for page in course.all_pages() if not page.path.is_relative_to(ROOT / "docs")]
DRILLS = sorted(ROOT.glob("kernels/*/*/drill/*.cu"))
COMPILES = re.compile(r"upwarp (judge|sim) |^nvcc |^grep ")


def name_of(path: Path) -> str:
    return str(path.relative_to(ROOT))


def commands_of(page) -> list[str]:
    if not page.commands:
        page.render()
    return page.commands


def judging(drill: Path) -> str:
    fails = "  # fails" * drill.read_text().startswith("// Find the bug.")
    return f"build/upwarp judge {drill.parents[1].name} {name_of(drill)}{fails}"


def type_in(commands, cli, tmp_path):
    for folder in ("book", "core", "device", "include", "kernels", "labs"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    (tmp_path / "build").symlink_to(cli.build.resolve())
    environment = os.environ | {
        "PATH": f"{TOOLKIT}/bin:{os.environ['PATH']}",
        "CUDA_VISIBLE_DEVICES": "",
    }

    for command in commands:
        done = subprocess.run(
            ["bash", "-c", command], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == ("# fails" in command), f"{command}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: name_of(page.path))
def test_the_commands_of_a_page_that_need_no_compiler(page, cli, tmp_path):
    assert commands_of(page) or page.path not in course.lessons()
    assert set(map(judging, page.shown.intersection(DRILLS))) <= set(page.commands)
    type_in([command for command in page.commands if not COMPILES.search(command)], cli, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: name_of(page.path))
def test_the_commands_of_a_page_that_compile(page, cli, tmp_path):
    """The drills are judged below."""
    commands = [line for line in commands_of(page) if COMPILES.search(line) or "upwarp start " in line]
    type_in([command for command in commands if command not in map(judging, DRILLS)], cli, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("drill", DRILLS, ids=name_of)
def test_a_drill_is_mended_by_its_answer(drill, cli, tmp_path):
    op, mended = drill.parents[1].name, Path(shutil.copy(drill, tmp_path))
    subprocess.run(["git", "apply", drill.with_suffix(".diff")], cwd=tmp_path, check=True)

    def judge(source, status):
        return json.loads(cli("judge", op, source, "--sim", "--json", "--seed", 1, status=status).stdout)

    after = judge(mended, status=0)
    if drill.read_text().startswith("// Find the bug."):
        assert judge(drill, status=1)["verdict"] != "compile_error"
    else:
        assert after["placing"]["cost_over_best"] < judge(drill, status=0)["placing"]["cost_over_best"]
