"""The look-back that scan and compact share, under several schedules of the simulator."""

import os
import subprocess
from pathlib import Path

import pytest
from built import NVCC, ROOT
from toolchain import NVCC_FLAGS, simulate

HERE = Path(__file__).parent


def test_sums_keep_their_bits_whichever_blocks_are_late(tmp_path):
    program = tmp_path / "look_back"
    flags = [*NVCC_FLAGS, "-std=c++20", "-arch=compute_90a", f"-I{ROOT}", f"-I{ROOT}/include"]
    subprocess.run([NVCC, *flags, HERE / "look_back.cu", "-o", program], check=True)

    def sums(period, lag):
        run = simulate(program, str(period), str(lag), sms=40)
        assert run.status == 0 and not any(found["severity"] == "error" for found in run.findings)
        return run.stdout.decode()

    in_order = sums(1, 0)
    assert {line.split()[0] for line in in_order.splitlines()} == {"right"}
    for period, lag in [(7, 5), (100, 150), (2000, 2000)]:
        assert sums(period, lag) == in_order


@pytest.mark.parametrize("sms", [1, 40])
@pytest.mark.parametrize(
    ("op", "rung"), [("scan", "look_back"), ("compact", "single_pass"), ("compact", "mask_first")]
)
def test_the_rungs_with_blocks_on_several_host_threads(cli, op, rung, sms):
    schedule = {"UPWARP_SIM_SMS": str(sms), "UPWARP_SIM_RACES": "0", "UPWARP_SIM_THREADS": "4"}
    cli("check", op, "--sim", "--rung", rung, "--case", "00", env=os.environ | schedule)
