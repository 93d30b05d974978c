"""The simulator must do what an H100 did when record.py ran these same programs."""

import csv
import lzma
import re

import ptx_forms
import pytest
from recordings import CLIMBS, COUNTER_PROGRAMS, FOLDER, METRICS, PROGRAMS
from toolchain import build, build_forms, shared_library, simulate

H100_SMS = 132
COUNTERS = [name for name in METRICS if not name.endswith("wavefronts")]

# The CLI takes the report as it goes and sums it by rung. With this in the way, it is left whole.
KEEP_REPORT = "char *upwarp_sim_take_report(void) { return 0; }"


def first_differences(table, output):
    """For each form that differs, one case in full, if the recording's details are at hand."""
    details = FOLDER / "details" / f"forms_{table}.xz"
    recorded = (
        ptx_forms.split_output(table, lzma.decompress(details.read_bytes())) if details.exists() else {}
    )
    simulated = ptx_forms.split_output(table, output)
    for form in (form for form in recorded if recorded[form] != simulated[form]):
        pairs = zip(form.rows(recorded[form]), form.rows(simulated[form]), strict=True)
        theirs, ours = next((theirs, ours) for theirs, ours in pairs if theirs != ours)
        values = zip(form.registers, theirs, ours, strict=True)
        shown = [f"{name}={a:x}" + f" (simulated: {b:x})" * (a != b) for (name, _), a, b in values]
        yield f"{form.instruction}: {', '.join(shown)}"


@pytest.mark.parametrize("table", [table for table in ptx_forms.TABLES if table != ptx_forms.APPROXIMATE])
def test_instructions_match_bit_for_bit(table):
    run = simulate(build_forms(table), stdin=ptx_forms.program_input(table))
    assert (run.status, run.findings) == (0, [])
    recorded = (FOLDER / f"forms_{table}.txt").read_text().splitlines()
    simulated = ptx_forms.recording(table, run.stdout).splitlines()
    differing = [
        theirs.split("\t")[0] for theirs, ours in zip(recorded, simulated, strict=True) if theirs != ours
    ]
    assert differing == [], "\n".join(first_differences(table, run.stdout))


def slow_if_it_compiles_a_library(name):
    uses_library = re.search(r"#include <(cub|thrust|cuda)/", PROGRAMS[name].read_text())
    return pytest.param(name, marks=[pytest.mark.slow] if uses_library else [])


@pytest.mark.parametrize("name", [slow_if_it_compiles_a_library(name) for name in PROGRAMS])
def test_program_prints_the_same(name):
    run = simulate(build(PROGRAMS[name]))
    assert name == "errors" or run.findings == []
    assert run.stdout.decode().splitlines() == (FOLDER / f"{name}.txt").read_text().splitlines(), run.stderr
    assert run.status == 0


# The one count that differs from the H100's, as the manual says.
KNOWN_DIFFERENCES = {"transpose_128x320_bf16": ["transpose_skewed: shared_load_conflicts is 2560, not 2630"]}


def is_comparable(label, counter):
    """We count what the TMA unit moves, and Nsight Compute's metrics are of the load-store unit alone."""
    return not (label.endswith("_tma") and counter.startswith("global_"))


def counter_differences(name, launches):
    """Takes the launches by label. One that the recording lacks, such as a new rung's, is passed over."""
    with (FOLDER / f"{name}.tsv").open() as table:
        recorded = list(csv.DictReader(table, delimiter="\t"))
    assert recorded
    return [
        f"{row['launch']}: {counter} is {launches[row['launch']][counter]}, not {row[counter]}"
        for row in recorded
        for counter in COUNTERS
        if is_comparable(row["launch"], counter) and launches[row["launch"]][counter] != int(row[counter])
    ]


@pytest.mark.parametrize("name", COUNTER_PROGRAMS)
def test_counters_of_access_patterns_are_nsight_computes(name):
    run = simulate(build(COUNTER_PROGRAMS[name]), races=0)
    labels = run.stdout.decode().splitlines()
    assert counter_differences(name, dict(zip(labels, run.launches, strict=True))) == []


@pytest.mark.parametrize("name", CLIMBS)
def test_counters_of_rungs_are_nsight_computes(name):
    _, command = CLIMBS[name]
    run = simulate("env", f"LD_PRELOAD={shared_library('keep.so', KEEP_REPORT)}", *command, sms=H100_SMS)
    launches = {launch["kernel"].split("<")[0]: launch for launch in run.launches}
    differences = counter_differences(name, launches)
    assert differences == KNOWN_DIFFERENCES.get(name, []), (
        "if a rung's accesses have changed, record them again"
    )
