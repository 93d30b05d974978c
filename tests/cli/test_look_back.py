"""The look-back that scan and compact share, under several schedules of the simulator."""

import os
from pathlib import Path

import pytest
from built import ROOT

HERE = Path(__file__).parent


def test_sums_keep_their_bits_whichever_blocks_are_late(cli):
    def sums(period, lag):
        flags = ["-I", ROOT, "-I", ROOT / "include", "--nvcc=-std=c++20", "--sms", 40, "--no-counters"]
        return cli("sim", HERE / "look_back.cu", *flags, "--", period, lag, timeout=120).stdout

    in_order = sums(1, 0)
    assert {line.split()[0] for line in in_order.splitlines()} == {"right"}
    for period, lag in [(7, 5), (100, 150), (2000, 2000)]:
        assert sums(period, lag) == in_order


@pytest.mark.parametrize("sms", [1, 40])
@pytest.mark.parametrize(("op", "rung"), [("scan", "look_back"), ("compact", "single_pass")])
def test_the_rungs_with_blocks_on_several_host_threads(cli, op, rung, sms):
    schedule = {"UPWARP_SIM_SMS": str(sms), "UPWARP_SIM_RACES": "0", "UPWARP_SIM_THREADS": "4"}
    cli("check", op, "--sim", "--rung", rung, "--case", "00", env=os.environ | schedule)
