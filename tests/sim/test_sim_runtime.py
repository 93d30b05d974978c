"""The runtime library as a process meets it: settings, the report's delivery, and misuse of the API."""

import json
import signal
import subprocess

import pytest
from built import BUILD, HANG_SECONDS
from toolchain import HERE, build, environment, line_of, shared_library, simulate, toolkit_library

ENDINGS = HERE / "samples/endings.cu"
DEFAULT_STREAM = HERE / "samples/default_stream.cu"
MISUSE = HERE / "samples/misuse.cu"


def kinds(findings):
    return [finding["kind"] for finding in findings]


def run_ending(how, folder=None, **settings):
    options = {"env": environment(**settings), "cwd": folder, "timeout": HANG_SECONDS}
    return subprocess.run([build(ENDINGS), how], capture_output=True, text=True, **options)


def exported_names(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return {line.split()[-1] for line in listing.splitlines()}


def test_exports_are_the_real_runtimes_and_one_of_ours():
    ours = exported_names(BUILD / "sim/libcudart.so.13")
    theirs = exported_names(toolkit_library("libcudart.so.13"))
    assert ours ^ theirs == {"upwarp_sim_take_report@@libcudart.so.13"}


@pytest.mark.parametrize(
    ("how", "status"), [("return", 0), ("abort", -signal.SIGABRT), ("terminate", -signal.SIGTERM)]
)
def test_report_is_written_however_the_program_ends(how, status):
    run = simulate(build(ENDINGS), how)
    assert (run.status, kinds(run.findings)) == (status, ["out_of_bounds"])


def test_program_can_take_its_own_report():
    run = simulate(build(ENDINGS), "take")
    assert kinds(json.loads(run.stdout)["findings"]) == ["out_of_bounds"]
    assert (run.findings, run.launches) == ([], [])


def test_findings_go_to_stderr_when_no_report_is_asked_for():
    assert run_ending("return").stderr.startswith(f"{ENDINGS}:{line_of(ENDINGS, 'out[1]')}: error: ")


def test_relative_report_path_survives_a_change_of_folder(tmp_path):
    run_ending("elsewhere", tmp_path, report="report.json")
    assert kinds(json.loads((tmp_path / "report.json").read_text())["findings"]) == ["out_of_bounds"]


def test_report_that_cannot_be_written_is_mentioned(tmp_path):
    assert "cannot write" in run_ending("return", report=tmp_path / "absent/report.json").stderr


@pytest.mark.parametrize(
    ("name", "value"), [("arch", 85), ("sms", 0), ("races", "no"), ("budget", -1), ("budget", "9" * 20)]
)
def test_bad_setting_stops_the_program_by_name(name, value):
    done = run_ending("return", **{name: value})
    assert done.returncode == 2
    assert f'UPWARP_SIM_{name.upper()} is "{value}"' in done.stderr


def test_preferences_read_back():
    run = simulate(build(HERE / "samples/preferences.cu"))
    assert (run.stdout, run.findings) == (b"threshold=1234 stack=4096 priority=-5 taken=1048576\n", [])


def test_default_stream_can_be_captured_only_if_it_is_per_thread():
    assert simulate(build(DEFAULT_STREAM, flags=["--default-stream=per-thread"])).stdout == b"3\n"
    assert "cudaErrorStreamCaptureUnsupported" in simulate(build(DEFAULT_STREAM)).stderr


@pytest.mark.parametrize(
    ("what", "kind", "words"),
    [
        ("long_copy", "launch", ["cudaMemcpy", "64 bytes of the destination", "has 32"]),
        ("huge_pitch", "launch", ["cudaMemset2D", "has 32"]),
        ("double_free", "launch", ["cudaFree", "freed already"]),
        ("stale_stream", "launch", ["cudaStreamSynchronize", "destroyed"]),
        ("stale_graph", "out_of_bounds", ["graph", "freed"]),
        ("registers", "launch", ["cudaErrorLaunchOutOfResources", "registers"]),
    ],
)
def test_misuse_is_an_error_that_says_why(what, kind, words):
    program = build(MISUSE, flags=["-gencode=arch=compute_90a,code=sm_90a"])
    (finding,) = simulate(program, what).findings
    assert (finding["kind"], finding["severity"]) == (kind, "error")
    assert [word for word in words if word not in finding["message"]] == [], finding


def test_program_without_ptx_is_refused():
    (finding,) = simulate(build(ENDINGS, "sm_90a"), "return").findings
    assert finding["kind"] == "unsupported"
    assert "overrun" in finding["message"]


def test_vendor_library_is_refused_by_name():
    """An empty library under cuBLAS's name stands in for it, since a toolkit need not have the real one."""
    library = shared_library("libcublas.so.13", "")
    run = simulate("env", f"LD_PRELOAD={library}", build(MISUSE), "nothing")
    assert kinds(run.findings) == ["unsupported"]
    assert library.name in run.findings[0]["message"]
