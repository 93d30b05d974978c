"""A model that is divided over ranks, against the same model on one."""

import json
import os
import random
import re
import signal
import subprocess
import time

import numpy as np
import pytest
from launching import in_simulators, mpirun, needs_gpu, sharing_a_gpu
from llm_runs import our_logits, relative_errors, stacked
from serving import PATIENCE, serving
from tiny_models import make_model, random_weights, write_safetensors

# Four ranks get copies of the two key and value heads, and unequal shares of the vocabulary.
SIZES = {
    "vocab_size": 500,
    "hidden_size": 64,
    "intermediate_size": 128,
    "moe_intermediate_size": 64,
    "head_dim": 32,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
QUICKLY = {"UPWARP_SIM_RACES": "0"}  # the kernels have their own tests
slow = pytest.mark.slow


def tokens(count):
    return random.Random(count).choices(range(500), k=count)


# The ends of each share of the vocabulary, a chunk for the GEMM, and decoding until a graph is replayed.
STEPS = [
    [(0, [0, 127, 128, 255, 256, 383, 384, 499, *tokens(58)])],
    [(1, tokens(14)), (0, tokens(3))],
    [(0, []), (1, [])],
    [(1, []), (0, [])],
    [(1, []), (0, [])],
]
CROWD = [[(s, tokens(1 + s % 2)) for s in range(65)], [(s, []) for s in range(65)]]


def model_to_divide(folder, architecture, dtype):
    """Weights are clipped, so that every share of a matrix has the same FP8 scales as the whole."""
    make_model(folder, architecture, tie_word_embeddings=architecture == "qwen3", **SIZES)
    weights = random_weights(json.loads((folder / "config.json").read_text()), seed=0)
    for name, values in weights.items():
        if values.ndim == 2:
            limit = 1 / values.shape[1] ** 0.5
            values = np.clip(3 * values, -limit, limit)
        weights[name] = values.astype(dtype)
    write_safetensors(folder / "model.safetensors", weights)
    return folder


def worst_error(cli, launcher, folder, steps, *options, **variables):
    """One rank is given the tokens that several sampled, since a near-tie could go either way."""
    program = cli.build / "llm_logits"
    texts, divided = our_logits(program, folder, steps, *options, launcher=launcher)
    left = {sequence: iter(text) for sequence, text in texts.items()}
    spelt = [[(s, [next(left[s]) for _ in given or [None]]) for s, given in step] for step in steps]
    whole = our_logits(program, folder, spelt, *options, env=os.environ | variables)[1]
    for sequence, rows in divided.items():
        position, row = list(rows.items())[-2]
        assert texts[sequence][position + 1] == row.argmax()
    return relative_errors(stacked(divided), stacked(whole)).max()


# Experts are in f16, as bf16 would now and then pick the other of two that are nearly tied.
LIMITS = {np.float32: 0.02, np.float16: 0.003}


@pytest.mark.parametrize(
    ("ranks", "architecture", "dtype", "options", "steps"),
    [
        (2, "llama", np.float32, [], STEPS),
        (4, "qwen3_moe", np.float16, [], STEPS),
        pytest.param(4, "llama", np.float32, [], STEPS, marks=slow),
        pytest.param(2, "qwen3_moe", np.float16, [], STEPS, marks=slow),
        pytest.param(4, "qwen2", np.float32, ["--fp8"], STEPS, marks=slow),
        pytest.param(2, "qwen3_moe", np.float16, ["--fp8"], STEPS, marks=slow),
        pytest.param(4, "qwen3", np.float32, ["--decoding=separate"], STEPS, marks=slow),
        pytest.param(2, "qwen3", np.float32, [], CROWD, marks=slow),
    ],
)
def test_ranks_give_the_logits_of_one(cli, tmp_path, ranks, architecture, dtype, options, steps):
    folder = model_to_divide(tmp_path, architecture, dtype)
    launcher, simulator = in_simulators(cli.build, ranks, **QUICKLY), str(cli.build / "sim")
    error = worst_error(cli, launcher, folder, steps, *options, LD_LIBRARY_PATH=simulator, **QUICKLY)
    assert error < LIMITS[dtype]


@needs_gpu
@pytest.mark.parametrize(("architecture", "dtype"), [("llama", np.float32), ("qwen3_moe", np.float16)])
def test_two_ranks_under_nccl_give_the_logits_of_one(cli, tmp_path, architecture, dtype):
    folder = model_to_divide(tmp_path, architecture, dtype)
    error = worst_error(cli, sharing_a_gpu(cli.build, 2), folder, STEPS)
    print(f"{architecture}: {error:.5f}")
    assert error < LIMITS[dtype]


def under_mpirun(cli, ranks, *arguments, status=0, **options):
    words = [*mpirun(cli.build, ranks, **QUICKLY), cli.build / "upwarp", *arguments, "--sim"]
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=PATIENCE, **options)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return model_to_divide(tmp_path_factory.mktemp("divided"), "qwen3", np.float16)


GREEDY = ["-n", 4, "--temperature", 0, "--context", 64]


def test_generate_writes_one_answer_and_each_rank_holds_its_share(cli, folder):
    one, two = (under_mpirun(cli, n, "generate", folder, "-p", "A warp", *GREEDY) for n in (1, 2))
    assert two.stdout == one.stdout
    (whole,), shares = ([float(mb) for mb in re.findall(r"([\d.]+) MB", d.stderr)] for d in (one, two))
    assert len(shares) == 2
    assert all(0.5 < share / whole < 0.52 for share in shares)


@slow
def test_chat_reads_its_messages_on_rank_0(cli, folder):
    talk = {"input": "Hello\nAgain\n"}
    one, four = (under_mpirun(cli, n, "chat", folder, *GREEDY, "--json", "--seed", 1, **talk) for n in (1, 4))
    assert four.stdout == one.stdout
    assert len(four.stdout.splitlines()) == 2


@pytest.mark.parametrize(
    ("ranks", "sizes", "message"),
    [
        (3, {}, "num_attention_heads is 4, which does not divide over 3 ranks"),
        (2, {"num_attention_heads": 6, "num_key_value_heads": 3}, "num_key_value_heads is 3, which"),
        (2, {"intermediate_size": 65}, " intermediate_size is 65, which"),
        (2, {"moe_intermediate_size": 33}, "moe_intermediate_size is 33, which"),
    ],
)
def test_a_model_that_does_not_divide_is_refused_before_its_weights(cli, tmp_path, ranks, sizes, message):
    make_model(tmp_path, "qwen3_moe" if "moe" in message else "llama", **SIZES | sizes)
    (tmp_path / "model.safetensors").unlink()
    assert message in under_mpirun(cli, ranks, "generate", tmp_path, "-p", "A", status=2).stderr


def test_ranks_with_different_options_are_refused(cli, folder):
    command = [cli.build / "upwarp", "generate", folder, "-p", "A", "--sim"]
    words = [*mpirun(cli.build, 1), *command, ":", "-n", "1", *command, "--fp8"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 2
    assert "rank 1: rank 0 has another model, other options" in done.stderr


def serving_on(cli, folder, ranks, status, backend="--sim"):
    launch, limit = (mpirun, "6") if backend == "--sim" else (sharing_a_gpu, "12")
    launcher = launch(cli.build, ranks, UPWARP_RANK_TIMEOUT=limit, **QUICKLY)
    program = [*launcher, cli.build / "upwarp", "serve", backend]
    return serving(folder, "--context", 64, "--batch", 4, program=program, status=status)


def signal_rank(server, rank, number):
    while not (found := re.search(rf"rank {rank} is process (\d+)", server.first_words)):
        server.first_words += server.process.stderr.readline()
    os.kill(int(found[1]), number)


@pytest.mark.parametrize("ranks", [2, pytest.param(4, marks=slow)])
def test_a_server_outlives_the_limit_while_idle_and_answers(cli, folder, ranks):
    alone = cli("generate", folder, "-p", "A warp", *GREEDY, "--sim", "--json", env=os.environ | QUICKLY)
    with serving_on(cli, folder, ranks, status=0) as server:
        for idle_seconds in (0, 7):
            time.sleep(idle_seconds)
            status, reply = server.complete(prompt="A warp", max_tokens=4, temperature=0)
            assert (status, reply["choices"][0]["text"]) == (200, json.loads(alone.stdout)["text"])
        signal_rank(server, 0, signal.SIGTERM)
        server.process.wait(PATIENCE)


@pytest.mark.parametrize("backend", ["--sim", pytest.param("--gpu", marks=needs_gpu, id="under_nccl")])
def test_a_stopped_rank_ends_the_job_while_another_waits_for_it(cli, folder, backend):
    with serving_on(cli, folder, 2, status=3, backend=backend) as server:
        assert server.complete(prompt="A warp", max_tokens=4)[0] == 200
        signal_rank(server, 1, signal.SIGSTOP)
        with server.send(prompt="A warp"):
            server.process.wait(PATIENCE)
    assert "rank 0 of 2: rank 1 has shown no sign of life" in server.last_words


def test_a_killed_rank_ends_the_job(cli, folder):
    with serving_on(cli, folder, 2, status=128 + signal.SIGKILL) as server:
        signal_rank(server, 1, signal.SIGKILL)
        server.process.wait(PATIENCE)
    assert re.search(r"rank 1 .* exited on signal 9", server.last_words)
