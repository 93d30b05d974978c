"""`upwarp sim`, end to end."""

import json
import os
import re
import signal
import subprocess

import pytest
from built import CLI, HANG_SECONDS
from toolchain import HERE, line_of

RACE = HERE / "faults/race/first_barrier_missing.cu"
SLOW_LINES = HERE / "samples/slow_lines.cu"
ESCAPE = "\033"


@pytest.fixture(autouse=True)
def scratch(tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in an empty folder, and the command must leave no temporary file behind."""
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(folder))
    yield
    assert list(folder.iterdir()) == []


def sim(*arguments, **options):
    command = [CLI, "sim", "-I", HERE, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS, **options)


def cells_beside(text, stderr):
    """The four counters that the listing shows beside a line, with "" for a blank."""
    (row,) = [row for row in stderr.splitlines() if text in row]
    return [row[start : start + 10].strip() for start in range(0, 40, 10)]


def test_clean_program_keeps_its_output_and_status_and_gets_a_listing(tmp_path):
    done = sim(SLOW_LINES, "--report", "report.json", "--", "7")
    assert done.returncode == 7
    assert [line.split(":")[0] for line in done.stdout.splitlines()] == ["sums", "sums"]

    assert "wasteful: 2 launches" in done.stderr
    assert cells_beside("neighbour = ", done.stderr) == ["4.0", "", "", ""]
    assert cells_beside("distant = ", done.stderr) == ["32.0", "", "", ""]
    assert cells_beside("neighbour + distant", done.stderr) == ["", "", "31.0", ""]
    assert cells_beside("threadIdx.x < 8", done.stderr) == ["", "", "", "100%"]
    assert cells_beside("] = sum", done.stderr) == ["", "8.0", "", ""]
    assert done.stderr.endswith("0 errors, 0 warnings\n")
    assert ESCAPE not in done.stderr

    report = json.loads((tmp_path / "report.json").read_text())
    assert report["findings"] == []
    assert [launch["global_load_sectors"] for launch in report["launches"]] == [36, 36]
    assert [path.name for path in tmp_path.iterdir()] == ["report.json"]


def test_error_reads_like_a_compilers_and_fails_the_command():
    done = sim(RACE, "--no-counters")
    assert done.returncode == 1
    assert re.match(rf"{re.escape(str(RACE))}:\d+: error: .* \[race in reverse\]\n", done.stderr)
    for text in ["= threadIdx.x + 1", "tile[63 - threadIdx.x]"]:
        number = line_of(RACE, text)
        assert f"{number} | {RACE.read_text().splitlines()[number - 1]}\n" in done.stderr
    assert "help: " in done.stderr
    assert "sectors" not in done.stderr


def test_warning_does_not_fail_the_command():
    done = sim(HERE / "faults/race/same_value.cu")
    assert done.returncode == 0
    assert done.stderr.endswith("0 errors, 1 warning\n")


def test_race_checks_can_be_left_out_and_the_summary_says_so():
    done = sim(HERE / "faults/race/second_barrier_missing.cu", "--no-races")
    assert done.returncode == 0
    assert "without race checks" in done.stderr


def test_architecture_and_multiprocessors_can_be_chosen():
    done = sim(HERE / "samples/try_launch.cu", "--arch", "86", "--sms", "3", "--", "32", "0", "1")
    assert {"architecture=86", "compiled_for=86", "sms=3"} <= set(done.stdout.split())


def test_budget_can_be_chosen():
    done = sim(HERE / "samples/long_loop.cu", "--budget", "1000", "--", "1")
    assert done.returncode == 1
    assert "budget" in done.stderr


def test_several_files_with_flags_arguments_and_input(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/greet.h").write_text("void greet(int number);\n")
    (tmp_path / "lib/greet.cu").write_text(
        "#include <stdio.h>\n"
        '__global__ void say(int number) { printf("%d %d %d\\n", number, FIRST, SECOND); }\n'
        "void greet(int number) { say<<<1, 1>>>(number); cudaDeviceSynchronize(); }\n"
    )
    (tmp_path / "main.cu").write_text(
        "#include <greet.h>\n#include <stdio.h>\n"
        'int main(int, char **argv) { printf("[%s][%s]", argv[1], argv[2]); greet(getchar()); }\n'
    )
    done = sim("main.cu", "lib/greet.cu", "-DFIRST=1", "--nvcc=-DSECOND=2", "--", "--help", "a b", input="A")
    assert (done.returncode, done.stdout) == (0, "[--help][a b]65 1 2\n"), done.stderr


def test_awkward_names_are_only_data(tmp_path):
    awkward = "-a b,'c\"$(touch ran)`touch ran`;é\\"
    folder = tmp_path / awkward
    folder.mkdir()
    (folder / "kernel.cuh").write_text("__global__ void stray(int *out) {\n    out[1] = 1;\n}\n")
    source = folder / f"{awkward}.cu"
    source.write_text(
        '#include "kernel.cuh"\n'
        "__global__ void fine(int *out) { out[0] = 1; }\n"
        "int main() { int *out; cudaMalloc(&out, 4); fine<<<1, 1>>>(out); stray<<<1, 1>>>(out); }\n"
    )
    done = sim(source, f"--report={awkward}.json")
    assert done.returncode == 1, done.stderr
    assert "2 |     out[1] = 1;" in done.stderr

    report = json.loads((tmp_path / f"{awkward}.json").read_text())
    assert report["findings"][0]["lines"][0]["file"] == str(folder / "kernel.cuh")
    assert {line["file"] for line in report["launches"][0]["lines"]} == {str(source)}
    assert {path.name for path in tmp_path.rglob("*")} == {
        awkward,
        "kernel.cuh",
        source.name,
        f"{awkward}.json",
    }


def test_compile_error_is_shown_and_leaves_the_old_report(tmp_path):
    (tmp_path / "broken.cu").write_text("int main() { return undeclared; }\n")
    (tmp_path / "report.json").write_text("old")
    done = sim("broken.cu", "--report", "report.json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "undeclared" in done.stderr
    assert (tmp_path / "report.json").read_text() == "old"


def test_host_cannot_read_device_memory():
    done = sim(HERE / "samples/host_reads_device.cu")
    assert (done.returncode, done.stdout) == (1, "")
    assert "device memory" in done.stderr


def test_interruption_ends_the_program_too(tmp_path):
    (tmp_path / "idle.cu").write_text(
        "#include <stdio.h>\n#include <unistd.h>\n"
        'int main() { printf("%d\\n", getpid()); fflush(stdout); pause(); }\n'
    )
    with subprocess.Popen([CLI, "sim", "idle.cu"], stdout=subprocess.PIPE) as command:
        program = int(command.stdout.readline())
        command.terminate()
        assert command.wait(HANG_SECONDS) == 128 + signal.SIGTERM
    with pytest.raises(ProcessLookupError):
        os.kill(program, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a CUDA file"),
        (["absent.cu"], "cannot read absent.cu"),
        (["."], "is not a file"),
        ([RACE, "--arch", "7000"], "unknown architecture"),
        ([RACE, "--budget", "0"], "--budget"),
        ([RACE, "--sms", "many"], "--sms"),
        ([RACE, "--reprot", "r.json"], 'did you mean "report"'),
        (["mine.cu", "--report", "./mine.cu"], "would replace the source"),
        (["mine.cu", "--report", "absent/r.json"], "cannot write absent/r.json"),
    ],
)
def test_mistake_gets_a_message_and_status_2(arguments, message, tmp_path):
    (tmp_path / "mine.cu").write_text("int main() { return cudaFree(0); }\n")
    done = sim(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("CUDACXX", "./absent-nvcc")
    done = sim(RACE)
    assert done.returncode == 2
    assert "cannot run ./absent-nvcc" in done.stderr
