"""The C API, and the scheduler and server on a real model: on the GPU if there is one, else simulated."""

import os
import subprocess

import numpy as np
import pytest
from built import BUILD
from serving import serving
from tiny_models import make_model


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("real"), max_position_embeddings=64)


@pytest.fixture(scope="module")
def run(cli):
    simulator = {"LD_LIBRARY_PATH": str(BUILD / "sim")} if cli.json("device")["simulated"] else {}

    def output_of(program, *arguments):
        done = subprocess.run([BUILD / program, *arguments], capture_output=True, env=os.environ | simulator)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.decode()

    return output_of


def test_refusals_and_cancelling(folder):
    subprocess.run([BUILD / "tests/server/api_refusals", folder], check=True)


def test_a_full_gpu_is_told_from_a_bad_model(run, tiny, tmp_path):
    assert run("tests/server/open_status", tiny, "64") == "ok"
    assert run("tests/server/open_status", tiny, str(2**30)) == "out of memory"
    assert run("tests/server/open_status", tmp_path, "64") == "invalid"


def test_a_prefix_cache_hit_gives_the_logits_of_a_miss(run, tiny):
    def logits(cache, *prompts):
        words = [" ".join(map(str, prompt)) for prompt in prompts]
        table = np.loadtxt(run("tests/server/prefix_logits", tiny, cache, *words).splitlines(), ndmin=2)
        return table[:, 0].tolist(), table[:, 1:]

    common = list(range(10, 42))
    prompt = [*common, 7, 8, 9]
    cached, (_, hit) = logits("on", [*common, 300], prompt)
    uncached, (other, miss) = logits("off", [*common[:16], *range(100, 116), 7, 8, 9], prompt)
    assert (cached, uncached) == ([0, 32], [0, 0])
    rounding = np.abs(miss).max() * 2**-6  # a few of bf16's steps: the two take different kernels
    assert np.abs(hit - miss).max() <= rounding < np.abs(other - miss).max() / 4


def test_the_example_and_the_server_agree(run, tiny):
    questions = ["warp", "user"]
    printed = run("example_answers", tiny, "4", *questions)
    with serving(tiny, "--batch", 2, program=[BUILD / "upwarp", "serve"]) as server:
        bodies = [{"messages": [{"role": "user", "content": question}]} for question in questions]
        replies = [
            server.ask("POST", "/v1/chat/completions", body | {"max_tokens": 4, "temperature": 0})[1]
            for body in bodies
        ]
        server.wait_until_idle()
    answers = [reply["choices"][0]["message"]["content"] for reply in replies]
    assert all(answers)
    assert printed == "".join(f"{q}\n{a}\n\n" for q, a in zip(questions, answers, strict=True))
