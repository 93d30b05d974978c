"""Renders the whole course, and refuses one in which an op, a rung, a drill or a lab is not taught."""

import re
from pathlib import Path

from pages import Page
from repo import ROOT, BookError, chapters, op_folders, rung_files

import labs

LESSON_SECTIONS = [
    "The problem",
    "The floor",
    "The ladder",
    "Lab",
    "Trade-offs",
    "Where it is used",
    "Drills",
    "Sources",
]


def lessons() -> list[Path]:
    folders = op_folders()
    for folder in folders:
        if not (folder / "README.md").exists():
            raise BookError(f"the op {folder.name} has no lesson: write {folder.relative_to(ROOT)}/README.md")
    return [folder / "README.md" for folder in folders]


def docs() -> list[Path]:
    return sorted((ROOT / "docs").rglob("*.md"))


def all_pages() -> list[Page]:
    paths = [*sorted((ROOT / "book").rglob("*.md")), *lessons(), *chapters(), *docs()]
    return [Page(path, paths) for path in paths]


def check_lesson(lesson: Page) -> None:
    name, folder = lesson.path.relative_to(ROOT), lesson.path.parent
    headings = re.findall(r"^## (.+)", lesson.path.read_text(), re.MULTILINE)
    for section in LESSON_SECTIONS:
        if not any(heading.startswith(section) for heading in headings):
            raise BookError(f"{name} has no section `## {section}`")
    drills = sorted(folder.glob("drill/*.cu"))
    if not drills:
        raise BookError(f"the op {folder.name} has no drill in {name.parent}/drill/")
    for source in [*rung_files(folder), *drills]:
        if source not in lesson.shown:
            raise BookError(f"{name} does not show {source.relative_to(folder)}")


def check_complete(rendered: list[Page]) -> None:
    taught = lessons()
    for page in rendered:
        if page.path in taught:
            check_lesson(page)
    for lab in labs.all_labs():
        if not any(lab.source in page.shown for page in rendered):
            raise BookError(f"no page shows the lab {lab.source.relative_to(ROOT)}")
