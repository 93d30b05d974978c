"""Runs scarce_engine.c in the simulator. Nearly all of a model's allocations are its tokenizer's."""

import os
import subprocess

import pytest
from tiny_models import make_model, make_tokenizer


@pytest.mark.parametrize(("architecture", "shards"), [("llama", 1), ("qwen3_moe", 2)])
def test_the_engine_survives_each_failed_allocation(cli, tmp_path, architecture, shards):
    sizes = {"num_hidden_layers": 1, "hidden_size": 32, "intermediate_size": 32, "num_experts": 2}
    make_model(tmp_path, architecture, shards=shards, **sizes)
    make_tokenizer(architecture.removesuffix("_moe"), size=270).save(str(tmp_path / "tokenizer.json"))
    simulator = os.environ | {"LD_LIBRARY_PATH": str(cli.build / "sim")}
    program = cli.build / "tests/memory/scarce_engine"
    done = subprocess.run([program, tmp_path], capture_output=True, text=True, env=simulator)
    assert done.returncode == 0, done.stdout[:2000] + done.stderr
    assert int(done.stdout.split()[0]) > 1000
