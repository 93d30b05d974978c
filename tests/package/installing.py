"""What the package tests share."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from built import TOOLKIT

HERE = Path(__file__).resolve().parent
RUNTIME_FOLDER = next(TOOLKIT.glob("lib*/libcudart.so.13")).parent


def run(*command: str | Path, status: int = 0, **settings: str) -> str:
    """Runs a command outside the checkout, without the search paths that a user would not have."""
    inherited = {
        name: value for name, value in os.environ.items() if name not in ("LD_LIBRARY_PATH", "PYTHONPATH")
    }
    done = subprocess.run(command, cwd="/", env=inherited | settings, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def assert_climbs(program: Path) -> None:
    """With no compiler, or anything else, on PATH."""
    ladder = run(program, "climb", "softmax", "--sim", "--shape", "4x256", PATH="")
    assert "naive" in ladder and "online" in ladder


def assert_judges(program: Path, folder: Path) -> None:
    """The untouched starter compiles, runs in the simulator and gets a verdict against it."""
    run(program, "start", "add", "-o", folder / "add.cu")
    assert "expected" in run(program, "judge", "add", folder / "add.cu", "--sim", status=1)


def pip_install(folder: Path, *arguments: str | Path) -> Path:
    """Installs into a new virtual environment, and returns its site-packages."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", *arguments)
    return Path(sysconfig.get_path("platlib", vars={"platbase": str(folder)}))
