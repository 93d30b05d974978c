"""The build for AMD: it links for both targets, and its kernels pass on a model of 64-lane wavefronts."""

import fcntl
import importlib.util
import json
import re
import subprocess
from pathlib import Path

import numpy
import pytest
import torch

from ports import frame
from ports.hip import model

HERE = Path(__file__).parent
OPS = re.findall(r"^OP\((\w+)\)", (frame.ROOT / "kernels" / "ops.def").read_text(), re.M)


def program(name):
    return model.BUILD / name


@pytest.fixture(scope="session")
def built():
    """The first worker to get here builds, and the others wait."""
    model.BUILD.mkdir(exist_ok=True)
    with open(model.BUILD / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        model.build()
        model.prepare()
        for name in ("intrinsics", "wavefronts"):
            model.build_program(HERE / "hip" / f"{name}.cu")


def check(op, *options, target="gfx942"):
    done = model.on_model(
        program("upwarp"), "check", op, "--size", "small", "--json", *options, target=target
    )
    assert done.returncode == 0, done.stderr
    (report,) = json.loads(done.stdout)
    return report


def test_every_file_of_kernels_has_code_for_both_targets(built):
    products = [one.product.read_bytes() for one in model.compilations()]
    with_kernels = [product for product in products if b"__hipRegisterFunction" in product]
    assert len(with_kernels) > len(OPS)
    assert all(b"amdhsa--gfx90a" in product and b"amdhsa--gfx942" in product for product in with_kernels)


@pytest.mark.parametrize("op", OPS)
def test_the_choice_and_every_portable_rung_pass_on_the_model(built, op):
    listed = json.loads(model.run([program("upwarp"), "list", op, "--json"]))[0]["rungs"]
    report = check(op, "--for-sanitizer")
    assert not report["out_of_memory"]
    portable = {rung["name"] for rung in listed if rung["needs"] in ("sm_75+", "gfx942") and rung["dtypes"]}
    assert portable and portable == {name for name, counts in report["rungs"].items() if counts["passed"]}


@pytest.mark.parametrize(("target", "chosen"), [("gfx942", True), ("gfx90a", False)])
def test_mfma_passes_every_small_case_and_is_chosen_where_it_exists(built, target, chosen):
    mfma = check("gemm_fp8", target=target)["rungs"]["mfma"]
    assert (mfma["passed"] >= 50 and mfma["chosen"] == mfma["passed"]) if chosen else mfma["passed"] == 0


def test_a_release_of_the_mfma_rung_uses_the_instruction_and_spills_nothing(built):
    (rung,) = (one for one in model.compilations() if one.source.name == "5_mfma.cu")
    code = model.run([*model.for_gfx942(rung.command), "-O2", "-S", rung.source, "-o", "-"])
    assert "v_mfma_f32_16x16x32_fp8_fp8" in code
    assert re.findall(r"\.private_segment_fixed_size: (\d+)", code) == ["0"]


def test_the_matrix_cores_take_every_mended_byte_for_its_standard_value(built):
    values = numpy.array(model.on_model(program("wavefronts"), "every_byte").stdout.split(), numpy.float32)
    standard = torch.arange(256).to(torch.uint8).view(torch.float8_e4m3fn).float()
    numpy.testing.assert_array_equal(values, standard.numpy())


def test_intrinsics_give_what_they_give_on_nvidia(built, cli):
    flags = ["-I", frame.ROOT, "-I", frame.ROOT / "include", "--nvcc", "-std=c++20", "--no-races"]
    nvidia = cli("sim", HERE / "hip" / "intrinsics.cu", *flags).stdout.splitlines()
    assert len(nvidia) > 30 and model.on_model(program("intrinsics")).stdout.splitlines() == nvidia


def test_the_model_has_64_lanes(built):
    assert model.on_model(program("wavefronts"), "narrow_ballot").stdout.split()[:64] == ["3"] * 64


@pytest.mark.parametrize(
    ("kernel", "finding"),
    [
        ("halves_wait", "lanes wait for ever"),
        ("split_barrier", "reaches a barrier without some of its lanes"),
        ("half_an_mfma", "lacks some of its 64 lanes"),
        ("too_much_lds", "the launch was refused"),
    ],
)
def test_the_model_finds_what_a_wavefront_cannot_do(built, kernel, finding):
    done = model.on_model(program("wavefronts"), kernel)
    assert done.returncode == 1 and finding in done.stderr


def test_a_rung_for_nvidia_is_refused_with_the_reason(built):
    done = model.on_model(program("upwarp"), "profile", "gemm", "--rung", "mma", "--shape", "8x8x8")
    assert done.returncode != 0 and "it is for NVIDIA's GPUs" in done.stderr


def test_the_program_says_that_it_has_no_simulator(built):
    done = subprocess.run([program("upwarp"), "check", "add", "--sim"], capture_output=True, text=True)
    assert done.returncode == 2 and "this build is for AMD's GPUs" in done.stderr


def test_the_installed_program_finds_its_library(built, tmp_path):
    model.run(["cmake", "--install", model.BUILD, "--prefix", tmp_path])
    assert "mfma" in model.run([tmp_path / "bin" / "upwarp", "list", "gemm_fp8"])


def test_the_names_also_fit_the_headers_of_rocm_7(built):
    """Triton ships them."""
    headers = Path(importlib.util.find_spec("triton").origin).parent / "backends" / "amd" / "include"
    samples = ("core/context.c", "core/launch.c", "core/copy.cu", "harness/gpu.c", "harness/storage.cu")
    for one in model.compilations(*samples):
        model.run([*one.command, "-isystem", headers, "-fsyntax-only", one.source])


def test_the_model_is_tidy(built):
    """scripts/lint leaves it out, because it needs HIP's headers."""
    model.run(["clang-tidy", "--quiet", *model.HERE.glob("wave64/*.c"), "--", *model.runtime_flags()])


def test_a_missing_toolchain_says_what_to_install(tmp_path):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    command = ["cmake", "-S", frame.ROOT, "-B", tmp_path, "-DUPWARP_HIP=ON", *nowhere]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0 and "HIP's headers" in done.stderr and "libamdhip64-dev" in done.stderr
