"""`upwarp apply` on Matrix Market files."""

import numpy as np
import pytest

X = np.float32([1, 10, 100])
GENERAL = "%%MatrixMarket matrix coordinate real general\n"


def matrix(kind, *lines):
    return "\n".join([f"%%MatrixMarket matrix {kind}", *lines, ""])


@pytest.fixture
def apply(cli, tmp_path):
    def run(op, text, *others, status=0):
        (tmp_path / "a.mtx").write_bytes(text.encode())
        np.save(tmp_path / "x.npy", X)
        done = cli("apply", op, "a.mtx", *others, "-o", "y.npy", status=status, cwd=tmp_path)
        return done.stderr if status else np.load(tmp_path / "y.npy").tolist()

    return run


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (GENERAL + "2 3 4\n2 3 .5\n1 1 -2e0\n2 3 +1.D0\n1 2 0", [-2, 150]),
        (GENERAL + "2 3 0\n", [0, 0]),
        (matrix("coordinate real symmetric", "3 3 2", "1 1 2", "3 2 3"), [2, 300, 30]),
        (matrix("coordinate integer skew-symmetric", "3 3 1", "3 1 4"), [-400, 0, 4]),
        (matrix("coordinate pattern symmetric", "3 3 2", "2 2", "1 3"), [100, 10, 1]),
        (
            "\ufeff%%matrixmarket MATRIX Coordinate REAL General\r\n%\r\n\r\n 1\t3 1\r\n\r\n1 2 7 \r\n\r\n",
            [70],
        ),
        (matrix("array real general", "2 3", *"123456"), [531, 642]),
        (matrix("array integer symmetric", "3 3", *"123456"), [321, 542, 653]),
        (matrix("array real skew-symmetric", "3 3", *"123"), [-210, -299, 32]),
    ],
)
def test_a_product(apply, text, expected):
    assert apply("spmv", text, "x.npy") == expected


def test_numbers_are_read_as_python_reads_them(apply):
    random = np.random.default_rng(1)
    numbers = random.normal(size=300) * 10.0 ** random.integers(-37, 37, 300)
    words = [format(n, form) for n in numbers for form in (".3e", ".17g", ".25e", "f")] + ["inf", "1e-999"]
    found = apply("transpose", matrix("array real general", f"{len(words) // 2} 2", *words))
    assert np.ravel(found).tolist() == np.float32([float(word) for word in words]).tolist()


def test_a_column_serves_as_a_vector(apply, tmp_path):
    (tmp_path / "x.mtx").write_text(matrix("array real general", "2 1", "3", "4"))
    assert apply("spmv", GENERAL + "1 2 2\n1 1 1\n1 2 10\n", "x.mtx") == [43]


@pytest.mark.parametrize(("symmetry", "levels"), [("general", [1, 0, -1, -1]), ("symmetric", [1, 0, 1, -1])])
def test_a_search(apply, symmetry, levels):
    graph = matrix(f"coordinate pattern {symmetry}", "4 4 2", "2 1", "3 2")
    assert apply("bfs", graph, "--source", "1") == levels


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "a.mtx is empty"),
        ("3 3 1\n1 1 1\n", 'line 1: found "3"; expected %%MatrixMarket'),
        (matrix("coordinate complex general"), 'line 1: found "complex"'),
        (GENERAL + "% only a comment\n", "line 2: the file is cut short"),
        (GENERAL + "3 3 1\n4 1 1\n", 'line 3: found "4"; expected a row, from 1 to 3'),
        (GENERAL + "3 3 1\n\n1 0 1\n", 'line 4: found "0"; expected a column, from 1 to 3'),
        (GENERAL + "3 3 1\n18446744073709551617 1 1\n", "line 3: found"),
        (GENERAL + "3 3 1\n1 1 1,5\n", 'line 3: found "1,5"; expected a number'),
        (GENERAL + "3 3 1\n1 1 1e39\n", "a number that f32 can hold"),
        (GENERAL + "3 3 1\n1 1 1e999\n", "a number that f32 can hold"),
        (GENERAL + "3 3 1\n1 1 1 2\n", "expected the end of the line"),
        (GENERAL + "3 3 1\n1 1 1\0 2\n", "line 3: expected text"),
        (GENERAL + "3 3 2\n1 1 1.00000\n2 2", "line 4: the file is cut short; expected a value"),
        (GENERAL + "3 3 2\n1 1 1.000000000\n", "line 3: the file is cut short, after 1 of its 2"),
        (GENERAL + "3 3 1\n1 1 1\n2 2 2\n", "line 4: there are more entries"),
        (GENERAL + "3 3 90000000000\n1 1 1\n", "line 2: 90000000000 entries are promised"),
        (GENERAL + "2000000000 3 1\n1 1 1\n", "line 2: 2000000000 rows have only 1 entries"),
        (matrix("coordinate real symmetric", "2 3 0"), "line 2: the matrix is 2 by 3; expected a square one"),
        (GENERAL + "2 2 1\n1 1 1\n", "x.npy has 3 elements; expected 2"),
    ],
)
def test_a_bad_file_is_refused(apply, text, words):
    assert words in apply("spmv", text, "x.npy", status=2)


def test_a_matrix_that_does_not_suit_the_op_is_refused(apply):
    assert "expected a square matrix" in apply("bfs", GENERAL + "2 3 0\n", status=2)
    assert "needs a dense x" in apply("softmax", GENERAL + "99999 99999 0\n", status=2)
