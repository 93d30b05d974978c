import pytest
from serving import Oracle, serving
from tiny_models import make_model


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def oracle(folder):
    return Oracle(folder)


@pytest.fixture(scope="module")
def server(folder):
    with serving(folder) as running:
        yield running
