"""What the book needs to know about the repository."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class BookError(Exception):
    """A page asks for something that is not there."""


def op_folders() -> list[Path]:
    """In the order of the course."""
    names = re.findall(r"^OP\((\w+)\)", (ROOT / "kernels" / "ops.def").read_text(), re.MULTILINE)
    # A backward pass is a folder further down, and shares its op's lesson.
    folders = {folder.name: folder for folder in ROOT.glob("kernels/*/*")}
    return [folders[name] for name in names if name in folders]


def rung_files(op_folder: Path) -> list[Path]:
    return sorted(op_folder.glob("[0-9]*.cu"))


def chapters() -> list[Path]:
    """Of the ports: the frame's, and one for each language."""
    return [ROOT / "ports" / "README.md", *sorted(ROOT.glob("ports/*/README.md"))]


def ports_of(op: str) -> list[Path]:
    files = (chapter.with_name(op + suffix) for chapter in chapters() for suffix in (".py", ".cu"))
    return [file for file in files if file.exists()]


def rung_name(source: Path) -> str:
    return source.stem.split("_", 1)[1]


def linked_path(page: Path, target: str) -> Path:
    path = (page.parent / target).resolve()
    if not path.exists() or not path.is_relative_to(ROOT):
        raise BookError(f"{target} is not in the repository")
    return path


def title_of(page: Path) -> str:
    heading = re.search(r"^# (.+)", page.read_text(), re.MULTILINE)
    return heading[1].replace("`", "") if heading else page.stem
