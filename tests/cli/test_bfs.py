"""bfs beyond its spec: schedules, a user's files and refusals."""

import os

import numpy as np
import pytest

OFFSETS, COLUMNS = np.int32([0, 2, 3, 4, 5, 5, 6]), np.int32([1, 2, 3, 3, 4, 4])


@pytest.mark.parametrize("sms", [1, 3, 16])
def test_the_barrier_under_several_schedules(cli, sms):
    """The SMs decide how many blocks meet, and so who keeps, spills or works alone."""
    cli("check", "bfs", "--sim", "--case", "00", env=os.environ | {"UPWARP_SIM_SMS": str(sms)})


@pytest.mark.parametrize(("symmetry", "levels"), [("general", [1, 0, -1, -1]), ("symmetric", [1, 0, 1, -1])])
def test_a_matrix_market_file_is_a_graph(cli, tmp_path, symmetry, levels):
    graph, result = tmp_path / "graph.mtx", tmp_path / "levels.npy"
    graph.write_text(f"%%MatrixMarket matrix coordinate pattern {symmetry}\n4 4 2\n2 1\n3 2\n")
    cli("apply", "bfs", graph, "--source", "1", "-o", result, "--sim")
    assert np.load(result).tolist() == levels


@pytest.mark.parametrize(
    ("inputs", "source", "message"),
    [
        ([OFFSETS, COLUMNS], 6, "source is 6; expected a vertex, 0 to 5"),
        ([OFFSETS, COLUMNS], -1, "source is -1; expected a vertex, 0 to 5"),
        ([OFFSETS[:0], COLUMNS], 0, "offsets has 0 elements; expected one more than the vertices"),
        ([OFFSETS, COLUMNS.reshape(2, 3)], 0, "columns has shape [2, 3]; expected a vector"),
        ([OFFSETS, COLUMNS.astype(np.int16)], 0, "columns is i16; expected i32"),
        ([OFFSETS, COLUMNS, OFFSETS], 0, "in_columns is absent; expected both"),
        ([OFFSETS, COLUMNS, OFFSETS, COLUMNS[1:]], 0, "in_columns has 5 elements; expected 6, like columns"),
        ([OFFSETS, COLUMNS + 2], 0, "an index that is out of range"),
        ([OFFSETS[::-1], COLUMNS], 0, "offsets that descend"),
    ],
)
def test_refusals(cli, tmp_path, inputs, source, message):
    paths = [tmp_path / f"{i}.npy" for i in range(len(inputs))]
    for path, array in zip(paths, inputs, strict=True):
        np.save(path, array)
    done = cli("apply", "bfs", *paths, "--source", str(source), "-o", tmp_path / "y.npy", "--sim", status=2)
    assert message in done.stderr
