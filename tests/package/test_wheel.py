"""The wheel, built from the main build's objects and installed with pip."""

import sys
from pathlib import Path

import pytest
from built import BUILD, ROOT
from installing import HERE, RUNTIME_FOLDER, assert_climbs, assert_judges, pip_install, run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def wheel(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("wheel")
    launchers = {
        f"CMAKE_{language}_COMPILER_LAUNCHER": str(HERE / "reuse_object.sh") for language in ("C", "CUDA")
    }
    build = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation"]
    run(*build, "-w", folder, ROOT, UPWARP_BUILD=str(BUILD), **launchers)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def site_packages(wheel: Path) -> Path:
    return pip_install(wheel.parent / "venv", "--no-deps", "--no-index", wheel)


def test_it_serves_every_python_from_3_10(wheel: Path) -> None:
    assert "-cp310-abi3-" in wheel.name


def test_the_cli_climbs(wheel: Path, site_packages: Path) -> None:
    assert_climbs(wheel.parent / "venv/bin/upwarp")


def test_the_cli_judges(wheel: Path, site_packages: Path, tmp_path: Path) -> None:
    assert_judges(wheel.parent / "venv/bin/upwarp", tmp_path)


def test_it_imports_and_is_typed(wheel: Path, site_packages: Path) -> None:
    program = "import upwarp, importlib.metadata as m; print(upwarp.__version__ == m.version('upwarp'))"
    assert run(wheel.parent / "venv/bin/python", "-c", program) == "True\n"
    assert (site_packages / "upwarp/py.typed").exists()


def test_it_links_nvidias_runtime_wheel_and_no_pytorch(site_packages: Path) -> None:
    (site_packages / "nvidia/cu13").mkdir(parents=True)
    (site_packages / "nvidia/cu13/lib").symlink_to(RUNTIME_FOLDER)
    for binary in ("_native.abi3.so", "upwarp"):
        loaded = run("ldd", site_packages / "upwarp" / binary)
        assert "nvidia/cu13/lib/libcudart.so.13" in loaded
        assert not any(name in loaded for name in ("libtorch", "libc10", "libpython", "not found"))


def test_pip_installs_from_a_git_url(tmp_path: Path) -> None:
    pip_install(tmp_path, "--config-settings=cmake.define.UPWARP_OPS=softmax", f"git+{ROOT.as_uri()}")
    assert_climbs(tmp_path / "bin/upwarp")
    assert "naive" in run(tmp_path / "bin/python", "-c", "import upwarp; print(upwarp.rungs('softmax'))")
