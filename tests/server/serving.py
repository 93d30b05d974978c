"""Starts a server on a free loopback port, talks to it, and knows what the mock model will say."""

import http.client
import json
import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager

from built import BUILD
from tokenizers import Tokenizer

MOCK = [BUILD / "tests/server/mock_serve"]
PATIENCE = 120  # seconds until a test is taken to have hung
END_OF_TEXT, FATAL_SEED = 2, 666


def mix(state, value):
    state = ((state ^ value) * 0x9E3779B1 + 1) & 0xFFFFFFFF
    return state ^ state >> 15


class Oracle:
    """mock_model.c again, with the `tokenizers` library for the text."""

    def __init__(self, folder):
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    def chat(self, *turns):
        text = "".join(f"<|im_start|>{role}\n{content}<|im_end|>\n" for role, content in turns)
        return self.tokenizer.encode(text + "<|im_start|>assistant\n", add_special_tokens=False).ids

    def tokens(self, prompt, count, seed=0, ignore_eos=False):
        tokens = self.tokenizer.encode(prompt).ids if isinstance(prompt, str) else list(prompt)
        start, slot, total = len(tokens), 0, 0
        for i in range(start + count - 1):
            slot = mix(slot, tokens[i])
            total = (total + slot) & 0xFFFFFFFF
            if i + 1 >= start:
                tokens.append(mix(total, seed) % 512)
                if tokens[-1] == END_OF_TEXT and not ignore_eos:
                    break
        return tokens[start:]

    def text(self, *arguments, **options):
        return self.tokenizer.decode(self.tokens(*arguments, **options))


class Server:
    def __init__(self, process, port):
        self.process, self.port, self.url = process, port, f"http://127.0.0.1:{port}"

    def ask(self, method, path, body=None, headers=None):
        """The status, and the body, parsed if it is JSON."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, encoded(body), headers or {})
            reply = connection.getresponse()
            content = reply.read()
        finally:
            connection.close()
        is_json = content and reply.headers["Content-Type"] == "application/json"
        return reply.status, json.loads(content) if is_json else content.decode()

    def complete(self, **body):
        return self.ask("POST", "/v1/completions", body)

    def connect(self, receive_bytes=0):
        client = socket.socket()
        if receive_bytes:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_bytes)
        client.settimeout(PATIENCE)
        client.connect(("127.0.0.1", self.port))
        return client

    def send(self, receive_bytes=0, **body):
        """Asks for a completion, and leaves the reading to the caller."""
        client = self.connect(receive_bytes)
        client.sendall(post(body))
        return client

    def metrics(self):
        lines = self.ask("GET", "/metrics")[1]
        return {name: float(value) for name, value in re.findall(r"^upwarp_(\S+) (\S+)$", lines, re.M)}

    def wait_for(self, **wanted):
        deadline = time.monotonic() + PATIENCE
        while not wanted.items() <= (metrics := self.metrics()).items():
            assert time.monotonic() < deadline, metrics
            time.sleep(0.01)
        return metrics

    def wait_until_idle(self):
        metrics = self.wait_for(requests_running=0, requests_waiting=0, connections=1)
        assert metrics["pages_free"] + metrics["pages_cached"] == metrics["pages"]
        return metrics


def encoded(body):
    return body if body is None or isinstance(body, bytes) else json.dumps(body).encode()


def post(body, version="1.1", headers=""):
    content = encoded(body)
    head = f"POST /v1/completions HTTP/{version}\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n"
    return f"{head}{headers}\r\n".encode() + content


def receive(client):
    reply = http.client.HTTPResponse(client)
    reply.begin()
    return reply.status, reply.read()


def read_to_end(client):
    received = b""
    try:
        while part := client.recv(65536):
            received += part
    except ConnectionResetError:
        pass
    return received


def events_of(body):
    """The JSON of a stream that ended well."""
    *events, last, nothing = body.decode().split("\n\n")
    assert (last, nothing) == ("data: [DONE]", "")
    return [json.loads(event.removeprefix("data: ")) for event in events]


def streamed_text(body):
    return "".join(event["choices"][0]["text"] for event in events_of(body))


@contextmanager
def serving(folder, *options, program=MOCK, step_microseconds=0, key=None, status=0):
    """Ends the server with SIGTERM. The mock is built with sanitizers, so a leak changes its status."""
    environment = {name: value for name, value in os.environ.items() if name != "UPWARP_API_KEY"}
    environment |= {"MOCK_STEP_MICROSECONDS": str(step_microseconds)} | (
        {"UPWARP_API_KEY": key} if key else {}
    )
    command = [*program, folder, "--port", "0", "--name", "tiny", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            said = ""
            while not (found := re.search(r"listening on http://127.0.0.1:(\d+)\n", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            server = Server(process, int(found[1]))
            server.first_words = said
            yield server
            process.terminate()
            server.last_words = process.communicate(timeout=PATIENCE)[1]
            assert process.returncode == status, server.last_words
        finally:
            process.kill()
            if not process.stderr.closed:
                print(process.stderr.read())
