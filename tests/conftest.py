import json
import subprocess

import pytest
from built import BUILD, CLI


class Program:
    build = BUILD

    def __call__(self, *arguments, status=0, **options):
        done = subprocess.run([CLI, *map(str, arguments)], capture_output=True, text=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that no worker is left alone with it at the end."""
    items.sort(key=lambda item: item.path.name != "test_devices.py")


@pytest.fixture(scope="session")
def cli():
    return Program()
