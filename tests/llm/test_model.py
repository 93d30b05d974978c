"""The engine's logits against those of transformers in f32, through every way that a step can run."""

import json
import os
import random
from pathlib import Path

import llm_models
import pytest
import torch
from huggingface_hub import try_to_load_from_cache
from llm_models import load, their_logits
from llm_runs import our_logits, relative_errors, stacked
from safetensors.torch import load_file, save_file
from tiny_models import make_model
from tokenizers import Tokenizer

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
SMALL = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "head_dim": 32,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}


@pytest.fixture
def run(cli):
    def run(folder, steps, *options, **variables):
        env = os.environ | variables
        if not torch.cuda.is_available():
            env["LD_LIBRARY_PATH"] = str(cli.build / "sim")
        return our_logits(cli.build / "llm_logits", folder, steps, *options, env=env)

    return run


def tokens(count):
    return random.Random(count).choices(range(512), k=count)


# A chunk for the GEMM, a second chunk beside a short prompt, and decoding long enough to replay a graph, with
# the pieces changing places.
MIXED = [
    [(0, tokens(66))],
    [(1, tokens(14)), (0, tokens(3))],
    [(0, []), (1, [])],
    [(1, []), (0, [])],
    [(1, []), (0, [])],
]


def crowd(count):
    """Decodes enough sequences for a padded step."""
    return [[(s, tokens(3 + s % 5)) for s in range(count)], *[[(s, []) for s in range(count)]] * 3]


def worst_error(run, folder, steps, *options, model=None, **variables):
    texts, logits = run(folder, steps, *options, **variables)
    exact = their_logits(model or load(folder, torch.float32), texts, logits)
    return relative_errors(stacked(logits), exact).max()


@pytest.mark.parametrize("architecture", ["llama", "qwen2", "qwen3"])
def test_logits_match_transformers(run, tmp_path, architecture):
    folder = make_model(tmp_path, architecture, tie_word_embeddings=architecture == "qwen3", **SMALL)
    assert worst_error(run, folder, MIXED) < 0.02


def test_a_padded_step_feeds_each_sequence_its_own_token(run, tmp_path):
    folder = make_model(tmp_path, **SMALL, num_hidden_layers=1)
    texts, logits = run(folder, crowd(9))
    for sequence, rows in logits.items():
        assert texts[sequence][-3:] == [row.argmax() for row in rows.values()][:3]
    exact = their_logits(load(folder, torch.float32), texts, logits)
    assert relative_errors(stacked(logits), exact).max() < 0.02


def test_the_models_repetition_penalty_is_that_of_transformers(cli, tmp_path):
    """A penalty under 1 favours repeats, so that it changes a random model's text. In f16 no logits tie."""
    folder = make_model(tmp_path, **SMALL, num_hidden_layers=1, eos_token_id=None)
    rewrite(folder, lambda weights: {name: w.half() for name, w in weights.items()})
    (folder / "generation_config.json").write_text('{"repetition_penalty": 0.4}')
    ours, plain = (
        cli.json("generate", folder, "-p", "The warp", "-n", 12, *options)
        for options in ([], ["--repetition-penalty", 1])
    )
    prompt = torch.tensor([ours["prompt_tokens"]])
    theirs = load(folder, torch.float32).generate(prompt, max_new_tokens=12, repetition_penalty=0.4)
    assert ours["tokens"] == theirs[0, prompt.shape[1] :].tolist() != plain["tokens"]


def with_fp8_weights(model):
    """Rounds each row of each matrix as the engine does."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            scales = layer.weight.abs().amax(1, keepdim=True) / 448
            layer.weight = torch.nn.Parameter(
                (layer.weight / scales).to(torch.float8_e4m3fn).float() * scales
            )
    return model


def test_fp8_matches_transformers_with_the_same_rounded_weights(run, tmp_path):
    folder = make_model(tmp_path, "qwen2", tie_word_embeddings=True, **SMALL)
    rounded = with_fp8_weights(load(folder, torch.float32))
    assert worst_error(run, folder, MIXED, "--fp8", model=rounded) < 0.02


def rewrite(folder, change):
    weights = load_file(folder / "model.safetensors")
    save_file(change(weights), folder / "new", {"format": "pt"})
    (folder / "new").replace(folder / "model.safetensors")


@pytest.mark.parametrize(("dtype", "limit"), [(torch.float16, 0.003), (torch.float32, 0.03)])
def test_other_checkpoint_dtypes(run, tmp_path, dtype, limit):
    folder = make_model(tmp_path, **SMALL, num_hidden_layers=1)
    rewrite(folder, lambda weights: {name: (w.float() * 1.003).to(dtype) for name, w in weights.items()})
    assert worst_error(run, folder, MIXED[1:3]) < limit


def with_fp8_experts(model):
    """Each matrix here is one block, with one scale. Routers are not rounded."""
    for name, weight in model.named_parameters():
        if ".experts." in name:
            scales = weight.data.abs().amax((1, 2), keepdim=True) / 448
            weight.data = (weight.data / scales).to(torch.float8_e4m3fn).float() * scales
    return with_fp8_weights(model)


@pytest.mark.parametrize(("renormalise", "fp8"), [(True, False), (False, True)])
def test_a_mixture_of_experts_matches_transformers(run, tmp_path, renormalise, fp8):
    """In f16, as bf16 would now and then pick the other of two experts that are nearly tied."""
    folder = make_model(tmp_path, "qwen3_moe", norm_topk_prob=renormalise, **SMALL)
    rewrite(folder, lambda weights: {name: w.half() for name, w in weights.items()})
    model = with_fp8_experts(load(folder, torch.float32)) if fp8 else None
    assert worst_error(run, folder, MIXED, *["--fp8"] * fp8, model=model) < 0.004


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["llama", "qwen2", "qwen3"])
@pytest.mark.parametrize("way", ["fused", "graph", "separate"])
def test_the_slower_ways_to_decode(run, tmp_path, architecture, way):
    folder = make_model(tmp_path, architecture, shards=3, **SMALL)
    assert worst_error(run, folder, [*MIXED, [(0, [])]], f"--decoding={way}") < 0.02


@pytest.mark.slow
def test_a_batch_too_large_for_the_fused_layer(run, tmp_path):
    assert worst_error(run, make_model(tmp_path, **SMALL, num_hidden_layers=1), crowd(65)) < 0.02


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda w: {n: t for n, t in w.items() if "1.mlp.up" not in n},
            "no tensor model.layers.1.mlp.up_proj.weight",
        ),
        (lambda w: w | {"model.norm.weight": torch.ones(3).bfloat16()}, r"model.norm.weight is not \[64\]"),
        (
            lambda w: w | {"lm_head.weight": w["lm_head.weight"].half()},
            "lm_head.weight is f16; expected bf16",
        ),
        (lambda w: {n: t.double() for n, t in w.items()}, "is f64; expected bf16, f16 or f32"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(run, tmp_path, change, message):
    folder = make_model(tmp_path, **SMALL)
    rewrite(folder, change)
    with pytest.raises(RuntimeError, match=message):
        run(folder, [[(0, [1])]])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ([(0, [512])], "a token is 512; expected 0 to 511"),
        ([(0, [])], "follows piece 0; expected one token, after one of 0 pieces"),
        ([(0, tokens(33))], "within the context of 32"),
    ],
)
def test_a_bad_step_is_refused(run, tmp_path, step, message):
    with pytest.raises(RuntimeError, match=message):
        run(make_model(tmp_path, **SMALL, max_position_embeddings=32, rope_scaling=None), [step])


@needs_gpu
@pytest.mark.parametrize("name", llm_models.SHAPES)
def test_real_shapes_are_as_near_to_f32_as_transformers_in_bf16(run, tmp_path, name):
    folder = llm_models.make_model(name, Path(os.environ.get("UPWARP_MODELS", tmp_path)))
    alone = [[(0, tokens(300))], *[[(0, [])]] * 4]
    texts, logits = run(folder, alone + crowd(3) + crowd(13) + crowd(64) + crowd(70)[:2])
    model = load(folder, torch.bfloat16)
    theirs = their_logits(model, texts, logits)
    exact = their_logits(load(folder, torch.float32), texts, logits)
    ours, bar = relative_errors(stacked(logits), exact), relative_errors(theirs, exact)
    print(
        f"{name}: ours {ours.mean():.4f}, at worst {ours.max():.4f}; theirs {bar.mean():.4f}, {bar.max():.4f}"
    )
    assert ours.mean() < 1.1 * bar.mean()
    assert ours.max() < 1.5 * bar.max()


@pytest.mark.slow
def test_a_real_checkpoint_writes_the_tokens_of_transformers(cli):
    """Each of our tokens is the likeliest to transformers after the same text, or as good as tied with it."""
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    weights = try_to_load_from_cache(name, "model.safetensors")
    if not isinstance(weights, str):
        pytest.skip(f"needs `hf download {name}`")
    prompt, quickly = "The capital of France", os.environ | {"UPWARP_SIM_RACES": "0"}
    options = ["--max-tokens", 8, "--temperature", 0, "--context", 64, "--json"]
    ours = json.loads(cli("generate", name, "-p", prompt, *options, env=quickly).stdout)
    start = Tokenizer.from_file(str(Path(weights).with_name("tokenizer.json"))).encode(prompt).ids
    places = dict.fromkeys(range(len(start) - 1, len(start) + 7))
    exact = their_logits(load(Path(weights).parent, torch.float32), {0: start + ours["tokens"]}, {0: places})
    assert (exact.max(1) - exact[range(8), ours["tokens"]]).max() < 0.1
    assert "Paris" in ours["text"]
