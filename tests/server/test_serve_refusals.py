"""Bad requests, bad options, and who may ask."""

import http.client
import itertools
import json
import re
import subprocess
from contextlib import closing

import pytest
from serving import MOCK, PATIENCE, receive, serving
from tiny_models import make_model

CHAT, TEXT = "/v1/chat/completions", "/v1/completions"
USER = {"role": "user", "content": "hi"}
VALID = {CHAT: {"messages": [USER], "max_tokens": 1}, TEXT: {"prompt": "hi"}}


@pytest.mark.parametrize(
    "path, change, words",
    [
        (CHAT, {"tools": [{"type": "function"}]}, "tools is not supported"),
        (CHAT, {"logprobs": True}, "logprobs is not supported, except as false"),
        (CHAT, {"frequency_penalty": 0.5}, "frequency_penalty is not supported"),
        (CHAT, {"response_format": {"type": "json_object"}}, "response_format is not supported"),
        (CHAT, {"prompt": "hi"}, "prompt is not supported"),
        (CHAT, {"é" * 300: 1}, "is not supported"),
        (CHAT, {"messages": []}, "messages must be an array"),
        (CHAT, {"messages": ["hi"]}, "messages[0] must be an object"),
        (CHAT, {"messages": [USER, {"content": "hi"}]}, "messages[1].role must be a string"),
        (CHAT, {"messages": [USER | {"role": "tool"}]}, "tool"),
        (CHAT, {"messages": [USER | {"tool_calls": [{}]}]}, "messages[0].tool_calls is not supported"),
        (CHAT, {"tool_choice": "required"}, "tool_choice is not supported"),
        (CHAT, {"min_p": 0.1}, "min_p is not supported, except as 0"),
        (CHAT, {"messages": [USER | {"content": None}]}, "messages[0].content must be a string"),
        (CHAT, {"messages": [USER | {"content": [{"type": "image_url"}]}]}, 'of type "image_url"'),
        (CHAT, {"messages": [USER | {"content": "a\0b"}]}, "U+0000"),
        (CHAT, {"messages": [USER | {"content": "7 " * 600}]}, "maximum context length of 512"),
        (CHAT, {"chat_template_kwargs": {"date": 1}}, "chat_template_kwargs.date is not supported"),
        (CHAT, {"max_completion_tokens": 512}, "max_completion_tokens is 512"),
        (TEXT, {"prompt": None}, "prompt must be a string"),
        (TEXT, {"prompt": []}, "the prompt has no tokens"),
        (TEXT, {"prompt": ["a", "b"]}, "each prompt by itself"),
        (TEXT, {"prompt": [1, 512], "stream": True}, "token 1 of the prompt is 512"),
        (TEXT, {"prompt": [-1]}, "token 0 of the prompt is -1"),
        (TEXT, {"prompt": [2**32]}, "token ids"),
        (TEXT, {"logprobs": 0}, "logprobs is not supported"),
        (TEXT, {"model": 1}, "model must be a string"),
        (TEXT, {"max_tokens": 0}, "max_tokens must be a whole number from 1"),
        (TEXT, {"max_tokens": 2**40}, "max_tokens must be a whole number"),
        (TEXT, {"temperature": -1}, "temperature must be a number from 0 to 2"),
        (TEXT, {"top_p": "1"}, "top_p must be a number"),
        (TEXT, {"seed": 1.5}, "seed must be a whole number"),
        (TEXT, {"stream": 1}, "stream must be true or false"),
        (TEXT, {"stream_options": {}}, "needs stream"),
        (TEXT, {"stop": ""}, "stop must be"),
        (TEXT, {"stop": [1]}, "stop must be"),
        (TEXT, {"stop": "a" * 257}, "stop must be"),
        (TEXT, {"stop": ["a"] * 17}, "stop must be"),
    ],
)
def test_a_bad_field_is_named(server, path, change, words):
    status, body = server.ask("POST", path, VALID[path] | change)
    assert status == 400
    assert words in body["error"]["message"]
    assert body["error"].keys() == {"message", "type", "param", "code"}


def test_any_value_in_any_field_gets_an_answer(server):
    names = "model prompt messages max_tokens temperature top_p top_k seed stop stream_options ignore_eos n"
    scalars = [None, True, -1, 2**63 - 1, 1e308, 1e-308, "", "🙂", {}]
    values = [*scalars, [], *([value] for value in scalars), [[[]]], [USER | {"content": [{}, 1]}]]
    for path, name, value in itertools.product(VALID, [*names.split(), "chat_template_kwargs"], values):
        status, body = server.ask("POST", path, VALID[path] | {"stream": False, name: value})
        assert "choices" in body if status == 200 else status in (400, 404) and body["error"]["message"]


def test_values_that_ask_for_nothing_are_accepted(server):
    neutral = {"n": 1, "frequency_penalty": 0.0, "logprobs": False, "tools": [], "audio": None, "user": "me"}
    assert server.ask("POST", CHAT, VALID[CHAT] | neutral | {"stop": ["a" * 256] * 16, "top_k": -1})[0] == 200


def test_what_front_ends_add_leaves_the_answer_alone(server):
    turns = [USER, {"role": "assistant", "content": "yes"}, USER]
    plain = {"messages": turns, "max_tokens": 8}
    labels = {"model": "", "metadata": {"chat": "1"}, "prompt_cache_key": "a", "service_tier": "auto"}
    idle = {"tool_choice": "auto", "parallel_tool_calls": True, "modalities": ["text"], "min_p": 0}
    named = {"messages": [USER | {"name": "Ann"}, turns[1] | {"reasoning_content": "hm"}, USER]}
    expected = server.ask("POST", CHAT, plain)[1]["choices"]
    assert server.ask("POST", CHAT, plain | labels | idle | named)[1]["choices"] == expected


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b"7", b'{"prompt": "\xff"}', b'{"prompt": "\\ud83d"}', b"[" * 9999]
)
def test_a_body_that_is_no_json_object(server, body):
    status, reply = server.ask("POST", TEXT, body)
    assert status == 400
    assert "body" in reply["error"]["message"]


def test_paths_and_methods(server):
    assert server.ask("GET", "/health?verbose") == (200, {"status": "ok"})
    assert server.ask("HEAD", "/health") == (200, "")
    assert server.ask("POST", "/v1/embeddings", {})[0] == server.ask("GET", "/%ff")[0] == 404
    assert server.ask("GET", CHAT)[0] == server.ask("DELETE", "/v1/models/tiny")[0] == 405


def test_a_body_past_the_limit(folder):
    with serving(folder, "--body-bytes", 100) as server:
        body = json.dumps(VALID[TEXT]).encode()
        assert server.ask("POST", TEXT, body.ljust(100))[0] == 200
        assert server.ask("POST", TEXT, body.ljust(101))[0] == 413
        assert server.ask("POST", TEXT, body.ljust(3_000_000))[0] == 413


@pytest.mark.parametrize(
    "text", [b"nonsense\r\n\r\n", b"GET /health HTTP/1.1\r\nX: " + b"a" * 17000 + b"\r\n\r\n"], ids=len
)
def test_what_is_not_http(server, text):
    with server.connect() as client:
        client.sendall(text)
        assert receive(client)[0] == 400


def test_web_pages_are_kept_out(server):
    assert server.ask("POST", TEXT, VALID[TEXT], {"Origin": "http://page.invalid"})[0] == 403
    for host in "page.invalid:8000", "localhost.invalid", "127.0.0.1.invalid":
        assert server.ask("GET", "/v1/models", headers={"Host": host})[0] == 403
    for host in "localhost:1", "[::1]:8000", "[::1]", "127.0.0.1":
        assert server.ask("GET", "/v1/models", headers={"Host": host})[0] == 200


def test_a_key_guards_all_but_health(folder, tmp_path):
    (tmp_path / "key").write_text("secret\n")
    with serving(folder, "--api-key-file", tmp_path / "key") as server:
        assert server.ask("GET", "/health")[0] == 200
        assert server.ask("GET", "/metrics")[0] == server.ask("POST", TEXT, VALID[TEXT])[0] == 401
        for wrong in "Bearer ", "Bearer secre", "Bearer secretsecret", "Bearer Secret", "secret":
            assert server.ask("GET", "/v1/models", headers={"Authorization": wrong})[0] == 401
        headers = {"Authorization": "Bearer secret", "Host": "proxy.invalid"}
        assert server.ask("POST", TEXT, VALID[TEXT], headers)[0] == 200


def from_a_page(server, method, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)) as connection:
        body = json.dumps(VALID[TEXT] | {"stream": True})
        connection.request(method, TEXT, body, {"Origin": "http://page.invalid"} | headers)
        reply = connection.getresponse()
        is_answered = b"choices" in reply.read()
        return reply.status, reply.headers["Access-Control-Allow-Origin"], is_answered


def test_only_a_page_that_knows_the_key_is_answered(folder, server):
    assert from_a_page(server, "OPTIONS") == (403, None, False)
    with serving(folder, key="secret") as guarded:
        assert from_a_page(guarded, "OPTIONS") == (200, "*", False)
        assert from_a_page(guarded, "POST") == (401, "*", False)
        assert from_a_page(guarded, "POST", Authorization="Bearer secret") == (200, "*", True)


def test_a_model_with_no_chat_template_still_completes(tmp_path):
    (make_model(tmp_path) / "tokenizer_config.json").write_text("{}")
    with serving(tmp_path) as server:
        status, body = server.ask("POST", CHAT, VALID[CHAT])
        assert status == 400 and "template" in body["error"]["message"]
        assert server.ask("POST", TEXT, VALID[TEXT])[0] == 200


def refusal(*arguments, **environment):
    command = [*MOCK, "--port", "0", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=PATIENCE)
    assert done.returncode == 2, done.stderr
    return done.stderr


def test_mistakes_at_the_start(folder, server, tmp_path):
    assert "needs an API key" in refusal(tmp_path, "--host", "0.0.0.0")
    assert "UPWARP_API_KEY must be 1 to" in refusal(tmp_path, UPWARP_API_KEY="")
    assert "cannot read the API key" in refusal(folder, "--api-key-file", tmp_path / "absent")
    assert "already in use" in refusal(folder, "--port", server.port)
    assert "--queue" in refusal(folder, "--queue", 0)
    assert "config.json" in refusal(tmp_path)


def test_metrics_are_in_prometheus_s_format(server):
    before = server.metrics()
    server.complete(prompt=[1, 2, 3], max_tokens=5, ignore_eos=True)
    after = server.wait_until_idle()
    grown = {
        "prompt_tokens_total": 3,
        "generated_tokens_total": 5,
        'first_token_seconds_bucket{le="+Inf"}': 1,
    }
    assert {name: after[name] - before[name] for name in grown} == grown
    sample = r'\1(_bucket|_sum|_count)?(\{\w+="[^"]+"\})? [\d.]+\n'
    family = rf"# HELP (\w+) .+\n# TYPE \1 (gauge|counter|histogram)\n({sample})+"
    assert re.sub(family, "", server.ask("GET", "/metrics")[1]) == ""
