"""The CPack archive, which holds what `cmake --install` installs, unpacked somewhere it was not made for."""

import re
import shlex
from pathlib import Path

import pytest
from built import BUILD, ROOT, TOOLKIT
from installing import HERE, RUNTIME_FOLDER, assert_climbs, assert_judges, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("archive")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, "-G", "TGZ")  # quicker than xz
    (archive,) = folder.glob("*.tar.gz")
    moved = folder / "moved"
    moved.mkdir()
    run("tar", "-xf", archive, "-C", moved, "--strip-components=1")
    return moved


def library_folder(prefix: Path) -> Path:
    return next(prefix.rglob("libupwarp.so")).parent


def assert_computes(prefix: Path, program: Path) -> None:
    libraries = library_folder(prefix)
    assert run(program, LD_LIBRARY_PATH=f"{libraries}/upwarp/sim:{libraries}") == "0.25\n"


def test_the_cli_climbs(prefix: Path) -> None:
    assert_climbs(prefix / "bin/upwarp")


def test_the_cli_judges(prefix: Path, tmp_path: Path) -> None:
    assert_judges(prefix / "bin/upwarp", tmp_path)


def test_the_cli_needs_no_toolkit(prefix: Path) -> None:
    loaded = dict(re.findall(r"(\S+) => (\S+)", run("ldd", (prefix / "bin/upwarp").resolve())))
    assert all(Path(loaded[name]).is_relative_to(prefix) for name in ("libupwarp.so.0", "libcudart.so.13"))


@pytest.mark.parametrize("binary", ["upwarp", "libupwarp.so"])
def test_no_library_is_looked_for_in_the_current_folder(binary: str) -> None:
    (runpath,) = re.findall(r"runpath: \[(.*)\]", run("readelf", "-d", BUILD / binary))
    assert all(entry.startswith("$ORIGIN") for entry in runpath.split(":"))


def test_no_package_file_names_the_checkout(prefix: Path) -> None:
    for path in [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]:
        assert not any(str(place) in path.read_text() for place in (ROOT, BUILD, TOOLKIT)), path


def test_cmake_links_a_c_program(prefix: Path, tmp_path: Path) -> None:
    places = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCUDAToolkit_ROOT={TOOLKIT}"]
    run("cmake", "-S", HERE / "consumer", "-B", tmp_path, *places, CXX="false", CUDACXX="false")
    run("cmake", "--build", tmp_path)
    assert_computes(prefix, tmp_path / "shared")
    assert_computes(prefix, tmp_path / "static")


def test_a_program_links_the_engine(prefix: Path, tmp_path: Path) -> None:
    libraries, program = library_folder(prefix), tmp_path / "answers"
    flags = [f"-I{prefix}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lupwarp_llm"]
    run("cc", ROOT / "examples/llm/answers.c", *flags, "-o", program)
    assert "config.json" in run("sh", "-c", '"$0" "$1" 1 Hello 2>&1', program, tmp_path, status=1)


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config_links_a_c_program(prefix: Path, tmp_path: Path, static: bool) -> None:
    query = ["pkg-config", "--cflags", "--libs", "upwarp", *(["--static"] if static else [])]
    flags = shlex.split(run(*query, PKG_CONFIG_PATH=f"{library_folder(prefix)}/pkgconfig"))
    if static:
        flags[flags.index("-lupwarp")] = "-l:libupwarp.a"
    else:
        flags += [f"-L{RUNTIME_FOLDER}", "-l:libcudart.so.13"]
    run("cc", HERE / "consumer/main.c", f"-I{TOOLKIT}/include", *flags, "-o", tmp_path / "program")
    assert_computes(prefix, tmp_path / "program")
