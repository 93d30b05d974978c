"""Finding a model, and reading its config and its weights."""

import json
import struct

import numpy as np
import pytest
from probing import edit_json, show
from safetensors import deserialize
from tiny_models import make_model

SMALL = {"hidden_size": 16, "intermediate_size": 8, "head_dim": 16, "vocab_size": 8}
EXPERTS = {"architectures": ["Qwen3MoeForCausalLM"], "model_type": "qwen3_moe"}
EXPERTS |= {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 8}
COMMIT = "0123456789abcdef0123456789abcdef01234567"


@pytest.mark.parametrize(
    ("variable", "value", "cache"),
    [
        ("HOME", "{}", ".cache/huggingface/hub"),
        ("XDG_CACHE_HOME", "{}/x", "x/huggingface/hub"),
        ("HF_HOME", "~/h", "h/hub"),
        ("HF_HUB_CACHE", "{}/c", "c"),
    ],
)
def test_a_name_is_found_in_the_hubs_cache(cli, tmp_path, variable, value, cache):
    repository = tmp_path / cache / "models--us--tiny-1.5"
    snapshot = repository / "snapshots" / COMMIT
    snapshot.mkdir(parents=True)
    (snapshot / "config.json").touch()
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)
    env = {"HOME": str(tmp_path), variable: value.format(tmp_path)}
    assert show(cli, "us/tiny-1.5", "folder", env=env) == str(snapshot)
    assert show(cli, f"us/tiny-1.5@{COMMIT}", "folder", env=env) == str(snapshot)
    assert show(cli, "us/tiny-1.5@v2", "folder", env=env)["error"].endswith(
        "hf download us/tiny-1.5 --revision v2"
    )
    assert show(cli, "us/other", "folder", env=env)["error"].endswith("hf download us/other")
    for path in ["./us/tiny", "/us/tiny", "a/b/c", ""]:
        assert "expected a model's folder" in show(cli, path, "folder", env=env)["error"]


def llama3_frequencies(theta, width, scaling):
    frequencies = theta ** -(np.arange(0, width, 2) / width)
    if scaling.get("rope_type") != "llama3":
        return frequencies
    turns = scaling["original_max_position_embeddings"] / (2 * np.pi / frequencies)
    kept = np.interp(turns, [scaling["low_freq_factor"], scaling["high_freq_factor"]], [0, 1])
    return frequencies * (kept + (1 - kept) / scaling["factor"])


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["llama", "qwen2", "qwen3"])
@pytest.mark.parametrize(
    "absent", [[], ["head_dim", "rope_theta", "rms_norm_eps", "max_position_embeddings"]]
)
def test_configs_mean_what_they_do_to_transformers(cli, tmp_path, architecture, absent):
    from transformers import AutoConfig

    make_model(tmp_path, architecture, rope_theta=5e5, **SMALL)
    edit_json(tmp_path / "config.json", lambda config: [config.pop(key) for key in absent])
    theirs, ours = AutoConfig.from_pretrained(tmp_path), show(cli, tmp_path, "config")
    head = getattr(theirs, "head_dim", 8)
    assert ours["sizes"] == [8, 16, 8, 2, 2, 1, head, theirs.max_position_embeddings]
    assert (ours["epsilon"], ours["tied"]) == (theirs.rms_norm_eps, theirs.tie_word_embeddings)
    rope = theirs.rope_parameters
    np.testing.assert_allclose(
        ours["frequencies"], llama3_frequencies(rope["rope_theta"], head, rope), rtol=1e-12
    )
    (tmp_path / "config.json").write_text(theirs.to_json_string())
    assert "rope_parameters" in (tmp_path / "config.json").read_text()
    assert show(cli, tmp_path, "config") == ours


def test_generation_config(cli, tmp_path):
    config = show(cli, make_model(tmp_path, **SMALL), "config")
    assert (config["stops"], config["sampling"]) == ([2], [0, 1, 0, 1])
    suggested = {
        "eos_token_id": [3, 4],
        "temperature": 0.7,
        "top_p": 0.8,
        "top_k": 20,
        "repetition_penalty": 1.1,
        "min_p": 0.1,
    }
    for do_sample, sampling in [(True, [0.7, 0.8, 20, 1.1]), (False, [0, 1, 0, 1.1])]:
        (tmp_path / "generation_config.json").write_text(json.dumps(suggested | {"do_sample": do_sample}))
        config = show(cli, tmp_path, "config")
        assert (config["stops"], config["sampling"], config["unapplied"]) == (
            [3, 4],
            sampling,
            "min_p",
        )


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"architectures": ["MixtralForCausalLM"], "model_type": "mixtral"}, "MixtralForCausalLM"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "LlamaForSequenceClassification"),
        ({"rope_scaling": {"type": "yarn", "factor": 4}}, "yarn"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "factor"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ({"use_sliding_window": True}, "use_sliding_window"),
        ({"layer_types": ["full_attention", "sliding_attention"]}, "sliding_attention"),
        ({"quantization_config": {"bits": 4}}, "quantization_config"),
        ({"attention_bias": True}, "attention_bias"),
        ({"hidden_act": "gelu"}, "gelu"),
        ({"num_key_value_heads": 3}, "num_key_value_heads"),
        (EXPERTS | {"mlp_only_layers": [0]}, "mlp_only_layers"),
        (EXPERTS | {"decoder_sparse_step": 2}, "decoder_sparse_step"),
        (
            EXPERTS | {"num_experts_per_tok": 5},
            "num_experts_per_tok is invalid; expected a whole number from 1 to 4",
        ),
        (EXPERTS | {"num_local_experts": 2000}, "num_local_experts"),
        ({"hidden_size": None}, "hidden_size is missing"),
        ({"num_hidden_layers": 2.5}, "num_hidden_layers"),
        ({"vocab_size": 10**30}, "vocab_size"),
        ({"tie_word_embeddings": "yes"}, "tie_word_embeddings"),
        ({"eos_token_id": "</s>"}, "eos_token_id"),
    ],
)
def test_a_setting_that_we_lack_is_refused_by_name(cli, tmp_path, settings, named):
    edit_json(make_model(tmp_path, **SMALL) / "config.json", lambda config: config.update(settings))
    error = show(cli, tmp_path, "config")["error"]
    assert "config.json" in error and named in error


def test_bad_json_is_refused_with_its_line(cli, tmp_path):
    (tmp_path / "config.json").write_text('{\n"a": 1,\n}')
    assert "config.json:3:" in show(cli, tmp_path, "config")["error"]


@pytest.mark.parametrize("shards", [1, 3])
def test_weights_equal_those_of_safetensors(cli, tmp_path, shards):
    files = make_model(tmp_path, shards=shards, **SMALL).glob("*.safetensors")
    tensors = [entry for file in files for entry in deserialize(file.read_bytes())]
    expected = {name: ["bf16", t["shape"], bytes(t["data"]).decode("latin-1")] for name, t in tensors}
    assert show(cli, tmp_path, "weights") == expected


def file_of(data=bytes(16), **changes):
    first = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}
    header = json.dumps({"a": first, "b": first | {"data_offsets": [8, 16]} | changes}).encode()
    return struct.pack("<Q", len(header)) + header + data


LIES = {
    "it is empty": b"",
    "no header": bytes(7),
    "within its header": file_of()[:30],
    "ends before b does": file_of()[:-1],
    "belong to no tensor": file_of(bytes(17)),
    "overlaps": file_of(data_offsets=[4, 12]),
    "follows a gap": file_of(bytes(20), data_offsets=[12, 20]),
    "ascending": file_of(data_offsets=[16, 8]),
    "needs 12 bytes": file_of(shape=[3]),
    "impossible": file_of(shape=[2**62 + 2]),
    '"F4"': file_of(dtype="F4"),
    "duplicate": file_of().replace(b'"b"', b'"a"'),
    "not a safetensors file": b"\xff" * 64,
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\n",
}


@pytest.mark.parametrize("named", LIES)
def test_a_truncated_or_lying_file_is_refused(cli, tmp_path, named):
    (tmp_path / "model.safetensors").write_bytes(LIES[named])
    error = show(cli, tmp_path, "weights")["error"]
    assert "model.safetensors" in error and named in error


@pytest.mark.parametrize(
    ("shard", "named"),
    [
        ("../model.safetensors", "in that folder"),
        ("lost", "No such file"),
        ("copy", "two shards"),
        ("one", "no shard has"),
    ],
)
def test_a_lying_index_is_refused(cli, tmp_path, shard, named):
    for name in ["one", "copy"]:
        (tmp_path / name).write_bytes(file_of())
    (tmp_path / "model.safetensors.index.json").write_text(
        json.dumps({"weight_map": {"a": "one", "c": shard}})
    )
    assert named in show(cli, tmp_path, "weights")["error"]
