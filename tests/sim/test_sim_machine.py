"""The simulated machine: each architecture's limits, the budget, and the counters of each line."""

import pytest
from recordings import FOLDER, PROGRAMS
from toolchain import HERE, build, line_of, simulate

TRY_LAUNCH = HERE / "samples/try_launch.cu"
LONG_LOOP = HERE / "samples/long_loop.cu"
SLOW_LINES = HERE / "samples/slow_lines.cu"
KIB = 1024

# From the table of compute capabilities in the CUDA programming guide.
THREADS_PER_SM = {75: 1024, 80: 2048, 86: 1536, 89: 1536, 90: 2048}
SHARED_PER_BLOCK = {75: 64 * KIB, 80: 163 * KIB, 86: 99 * KIB, 89: 99 * KIB, 90: 227 * KIB}


def try_launch(threads=32, shared=0, cluster=1, codes=(75, 80, "90a"), **settings):
    first, *others = (f"compute_{code}" for code in codes)
    program = build(TRY_LAUNCH, first, [f"-gencode=arch={code},code={code}" for code in others])
    run = simulate(program, str(threads), str(shared), str(cluster), **settings)
    printed = dict(word.split("=") for word in run.stdout.decode().split())
    return printed | {"findings": {finding["kind"] for finding in run.findings}}


def was_refused(outcome):
    return (
        outcome["status"] != "cudaSuccess"
        and outcome["compiled_for"] == "0"
        and outcome["findings"] == {"launch"}
    )


@pytest.mark.parametrize("arch", SHARED_PER_BLOCK)
def test_architecture_states_and_keeps_its_limits(arch):
    most = SHARED_PER_BLOCK[arch]
    outcome = try_launch(1024, most, arch=arch)
    assert outcome["architecture"] == str(arch)
    assert (outcome["threads_per_sm"], outcome["shared_per_block"]) == (str(THREADS_PER_SM[arch]), str(most))
    assert (outcome["status"], outcome["findings"]) == ("cudaSuccess", set())
    assert was_refused(try_launch(1025, most, arch=arch))
    assert was_refused(try_launch(1024, most + 1, arch=arch))


@pytest.mark.parametrize(("arch", "code"), [(75, 75), (80, 80), (86, 80), (89, 80), (90, 90)])
def test_newest_code_that_the_architecture_can_run_is_chosen(arch, code):
    assert try_launch(arch=arch)["compiled_for"] == str(code)


def test_code_for_a_newer_architecture_is_refused():
    assert try_launch(arch=80, codes=["90a"])["status"] == "cudaErrorNoKernelImageForDevice"


def test_clusters_need_hopper_and_hold_eight_blocks():
    assert try_launch(cluster=8)["status"] == "cudaSuccess"
    assert was_refused(try_launch(cluster=9))
    assert was_refused(try_launch(cluster=2, arch=89))


def test_number_of_multiprocessors_can_be_chosen():
    assert try_launch(sms=7)["sms"] == "7"


@pytest.mark.parametrize(
    ("name", "arch"),
    [pytest.param("cub_device", 75, marks=pytest.mark.slow), ("control", 75), ("barriers", 80)],
)
def test_older_architecture_computes_what_the_h100_did(name, arch):
    run = simulate(build(PROGRAMS[name], f"compute_{arch}"), arch=arch)
    assert run.findings == []
    assert run.stdout.decode() == (FOLDER / f"{name}.txt").read_text()


def test_endless_kernel_stops_at_the_budget_and_names_its_line():
    (finding,) = simulate(build(LONG_LOOP), "2", budget=5_000_000).findings
    assert finding["severity"] == "error"
    assert "5000000" in finding["message"].replace(",", "")
    assert "UPWARP_SIM_BUDGET" in finding["message"] + finding.get("hint", "")
    assert [line["line"] for line in finding["lines"]] == [line_of(LONG_LOOP, "while (")]


def test_budget_decides_whether_a_long_kernel_finishes():
    assert simulate(build(LONG_LOOP), "1", budget=5_000_000).findings == []
    assert simulate(build(LONG_LOOP), "1", budget=50_000).findings != []


@pytest.mark.parametrize(
    ("text", "counter", "expected"),
    [
        ("neighbour = ", "global_load_sectors", 4),
        ("distant = ", "global_load_sectors", 32),
        ("distant = ", "global_load_requests", 1),
        ("neighbour + distant", "shared_store_conflicts", 31),
        ("uint32_t sum", "shared_load_conflicts", 3),
        ("threadIdx.x < 8", "divergent_branches", 1),
        ("] = sum", "global_store_sectors", 8),
    ],
)
def test_counter_is_charged_to_its_line(text, counter, expected):
    launch = simulate(build(SLOW_LINES)).launches[0]
    (line,) = [line for line in launch["lines"] if line["line"] == line_of(SLOW_LINES, text)]
    assert (line["file"], line[counter]) == (str(SLOW_LINES), expected)


def test_counters_of_the_lines_add_up_to_those_of_the_launch():
    first, second = simulate(build(SLOW_LINES)).launches
    assert first == second
    assert (first["kernel"], first["grid"], first["block"]) == ("wasteful", [1, 1, 1], [32, 1, 1])
    counters = [name for name, value in first.items() if isinstance(value, int)]
    assert "instructions" in counters
    for name in counters:
        assert sum(line.get(name, 0) for line in first["lines"]) == first[name], name


def test_failed_assertion_is_printed_with_its_line():
    source = PROGRAMS["errors"]
    stderr = simulate(build(source)).stderr
    assert f"{source}:{line_of(source, 'assert(value')}" in stderr
    assert "value == 0" in stderr
