"""The book builds, needs no network, and refuses to build when a page is wrong."""

import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import charts
import course
import pytest
from repo import ROOT

LESSON = "kernels/basics/add/README.md"


def build_book(root: Path, site: Path) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "mkdocs", "build", "-f", "book/mkdocs.yml", "-d", site]
    environment = os.environ | {"PYTHONPATH": "bench:docs"}
    return subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)


@pytest.fixture
def checkout(tmp_path):
    def ignore(folder, names):
        return [name for name in names if Path(folder) == ROOT and re.match(r"build|\.(?!ci$)", name)]

    return shutil.copytree(ROOT, tmp_path / "checkout", ignore=ignore)


class Addresses(HTMLParser):
    def __init__(self, page: Path):
        super().__init__()
        self.linked, self.loaded = [], []
        self.feed(page.read_text())

    def handle_starttag(self, tag, attributes):
        found = [value for name, value in attributes if name in ("href", "src") and value]
        (self.linked if tag == "a" else self.loaded).extend(found)


def test_every_op_rung_drill_and_lab_is_taught():
    pages = course.all_pages()
    for page in pages:
        page.render()
    course.check_complete(pages)


@pytest.mark.slow
def test_the_site_is_whole_and_loads_nothing_from_the_network(tmp_path):
    done = build_book(ROOT, tmp_path)
    assert done.returncode == 0, done.stderr

    for page in set(tmp_path.rglob("*.html")) - {tmp_path / "404.html"}:
        addresses = Addresses(page)
        assert [address for address in addresses.loaded if urlsplit(address).netloc] == [], page
        for address in map(urlsplit, addresses.linked + addresses.loaded):
            assert address.scheme or (page.parent / unquote(address.path)).exists(), (page, address)

    lesson = (tmp_path / "kernels/nn/softmax/index.html").read_text()
    assert "<mfrac>" in lesson and "arithmatex" not in lesson
    assert "rows_in_registers" in lesson
    assert charts.duration(charts.ladders()["softmax", "bf16 16384x4096"].rungs["naive"]) in lesson
    assert "Online softmax" in (tmp_path / "search/search_index.js").read_text()
    assert "uw_softmax" in (tmp_path / "docs/c-api.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("[gone](../gone/README.md)", "../gone/README.md is not in the repository"),
        ("[outside](../../../..)", "is not in the repository"),
        ("[gone](../transpose/README.md#no-such-heading)", "no-such-heading"),
        ('[gone](gone.cu "include")', "gone.cu is not in the repository"),
        ('[gone](add.cuh#no_such_function "include")', "does not define no_such_function"),
        ('See [this](add.cuh "include").', "needs a line of its own"),
        ("<!-- book: ladder f32 7 -->", "the scoreboard has no case `add f32 7`"),
        ("<!-- book: lader f32 7 -->", "no figure called lader"),
    ],
)
def test_a_wrong_line_fails_the_build(checkout, line, complaint):
    with (checkout / LESSON).open("a") as lesson:
        lesson.write(f"\n{line}\n")
    done = build_book(checkout, checkout / "site")
    assert done.returncode != 0
    assert complaint in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("new_files", "complaint"),
    [
        ({"kernels/nn/relu/relu.c": "", "kernels/ops.def": "OP(relu)\n"}, "the op relu has no lesson"),
        ({"kernels/basics/add/5_new.cu": ""}, "does not show 5_new.cu"),
        ({"kernels/basics/add/drill/new.cu": ""}, "does not show drill/new.cu"),
        ({"labs/new.cu": ""}, "no page shows the lab labs/new.cu"),
    ],
)
def test_what_is_not_taught_fails_the_build(checkout, new_files, complaint):
    for name, text in new_files.items():
        (checkout / name).parent.mkdir(exist_ok=True)
        with (checkout / name).open("a") as file:
            file.write(text)
    done = build_book(checkout, checkout / "site")
    assert done.returncode != 0
    assert complaint in done.stderr


def test_the_readme_chart_is_drawn_from_the_present_scoreboard():
    assert charts.README_CHART.read_text() == charts.readme_chart(), "run bench/charts.py"
