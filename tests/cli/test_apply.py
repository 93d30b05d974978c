"""`upwarp apply` on files that NumPy wrote, with NumPy as a second reference."""

import io
import random
import subprocess

import numpy as np
import pytest

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(5, 7)).astype(np.float32)
W = RANDOM.normal(size=(3, 7)).astype(np.float32)


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.fixture
def apply(cli, tmp_path):
    def run(op, *inputs, options="", status=0):
        paths = [tmp_path / f"input {i}.npy" for i in range(len(inputs))]
        for path, content in zip(paths, inputs, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else saved(content))
        output = tmp_path / "out.npy"
        output.write_bytes(b"old")
        run.stderr = cli("apply", op, *paths, "-o", output, *options.split(), status=status).stderr
        assert not list(tmp_path.glob("*.part"))
        return output.read_bytes() if status else np.load(output)

    return run


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


@pytest.mark.parametrize(
    ("op", "inputs", "options", "expected"),
    [
        ("add", [X, W[0]], "--alpha -2", X - 2 * W[0]),
        ("transpose", [X], "", X.T),
        ("reduce", [X], "", X.sum()),
        ("reduce", [X], "--kind argmax --axis 0", X.argmax(0)),
        ("reduce", [X], "--kind MEAN --axis -1 --keepdim", X.mean(-1, keepdims=True)),
        ("reduce", [X[:0]], "--axis 0", np.zeros(7, np.float32)),
        ("scan", [X], "--kind prod --axis 0", X.cumprod(0)),
        ("scan", [np.int32([3, -1, 4])], "--exclusive", np.int32([0, 3, 2])),
        ("compact", [X, X > 0], "", X[X > 0]),
        ("compact", [X[:0], X[:0] > 0], "", np.zeros(0, np.float32)),
        ("histogram", [X], "--bins 5 --low -1 --high 1", np.histogram(X, 5, (-1, 1))[0]),
        (
            "histogram",
            [np.array([2, 6, 7, 2, 3, 0, 2, 2, 6, 999])],
            "--bins 7 --high 12",
            np.array([1, 5, 0, 2, 1, 0, 0]),
        ),
        ("softmax", [X], "", softmax(X, 1)),
        ("softmax", [X], "--log --axis 0", np.log(softmax(X, 0))),
        ("softmax", [X], "--log false", softmax(X, 1)),
        ("gemm", [X, W.T], "", X @ W.T),
        ("gemm", [X, W, W[:, 0]], "--transpose_b 1 --beta 0.5", X @ W.T + 0.5 * W[:, 0]),
    ],
)
def test_agrees_with_numpy(apply, op, inputs, options, expected):
    np.testing.assert_allclose(
        apply(op, *inputs, options=options), expected, rtol=1e-5, atol=1e-6, strict=True
    )


@pytest.mark.parametrize(
    "content",
    [
        saved(np.asfortranarray(X)),
        saved(X.astype(">f4")),
        saved(X, (2, 0)),
        saved(X, (3, 0)),
        saved(X).replace(b"(5, 7), }  ", b"(5L, 7L), }"),
        saved(X).replace(b"'descr': '<f4'", b'"descr": "<f4"'),
    ],
    ids=["fortran", "big-endian", "version 2", "version 3", "python 2", "double quotes"],
)
def test_every_way_of_saving_reads_alike(apply, content):
    np.testing.assert_array_equal(apply("transpose", content), X.T, strict=True)


def test_an_output_that_would_follow_a_fortran_input_is_saved_in_order(apply):
    x = np.asfortranarray(X)
    np.testing.assert_array_equal(apply("add", x, x), 2 * X, strict=True)
    np.testing.assert_array_equal(apply("activation", x, options="--kind relu"), X.clip(0), strict=True)


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "i4", ">u8", "f2", "f8", ">c8", "c16"])
def test_transpose_keeps_any_dtype(apply, dtype):
    x = (np.arange(35).reshape(5, 7) * (1 + 2j if "c" in dtype else 1)).astype(dtype)
    np.testing.assert_array_equal(apply("transpose", x), x.T.astype(x.dtype.newbyteorder("=")), strict=True)


def test_float64_narrows_and_says_so(apply):
    np.testing.assert_array_equal(apply("add", X.astype(np.float64), X), 2 * X, strict=True)
    assert "input 0.npy: narrowing f64 to f32" in apply.stderr


def test_dtype_converts_on_request(apply):
    result = apply("reduce", np.array([256, 1, -4]), options="--dtype bf16")
    np.testing.assert_array_equal(result, np.float32(253), strict=True)


def test_dtype_converts_the_vectors_of_gemv_but_not_its_scales(apply):
    a, x, scale = X.round(), W[0].round(), np.float32([2])
    result = apply("gemv", a, x, scale, a[:, 0], options="--dtype bf16")
    np.testing.assert_array_equal(result, 2 * a @ x + a[:, 0], strict=True)


def test_gemm_fp8_takes_what_quantize_wrote(apply):
    a, b, scale = apply("quantize", X.round(), options="--scale 0.5"), W.round(), np.float32([0.5])
    result = apply("gemm_fp8", a, b, scale, scale, options="--dtype e4m3")
    np.testing.assert_array_equal(result, X.round() @ b.T / 2, strict=True)
    apply("gemm_fp8", a, b, scale, scale, status=2)
    assert "--dtype e4m3 converts" in apply.stderr
    apply("gemm_fp8", a + 500, b, scale, scale, options="--dtype e4m3", status=2)
    assert "too large for e4m3" in apply.stderr


def zipped():
    file = io.BytesIO()
    np.savez(file, X)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"1,2,3\n4,5,6\n", "not a .npy file"),
        (zipped(), "zip archive"),
        (saved(X)[:40], "ends within its header"),
        (saved(X)[:-1], "needs 140 bytes of data, and it has 139"),
        (saved(X).replace(b"(5, 7), }" + b" " * 12, b"(5000000000000, 7), }"), "cut short"),
        (saved(X).replace(b"shape", b"shope"), "no readable 'shape'"),
        (saved(X).replace(b"NUMPY\1", b"NUMPY\7"), "version 7"),
        (saved(np.zeros(2, [("a", "f4")])), "named fields"),
        (saved(np.array(["text"])), "dtype <U4"),
        (saved(np.array([None])), "dtype |O"),
        (saved(np.zeros([1] * 9, np.float32)), "more than 8 axes"),
        (saved(np.arange(3)), "holds i64"),
        (saved(np.array([1e300])), "too large for f32"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_the_output_kept(apply, content, words):
    assert apply("softmax", content, status=2) == b"old"
    assert "input 0.npy" in apply.stderr
    assert words in apply.stderr


def test_mismatched_files_are_named(apply):
    assert apply("gemm", X, W, status=2) == b"old"
    assert "b has shape [3, 7]; expected 7 rows" in apply.stderr
    assert "input 1.npy" in apply.stderr
    apply("gemm", X, status=2)
    assert "needs a file for its input b" in apply.stderr


@pytest.mark.parametrize(
    ("op", "inputs", "options", "words"),
    [
        ("compact", [X, X], "", "mask is f32; expected bool or u8"),
        ("compact", [X, W > 0], "", "mask has shape [3, 7]; expected [5, 7]"),
        ("histogram", [X], "--bins 0", "bins is 0"),
        ("histogram", [X], "--low 2 --high 2", "expected low to be the smaller"),
        ("histogram", [X], "--high inf", "a range that f32 can cut"),
        ("histogram", [np.arange(3)], "--high 2.5", "expected whole numbers"),
    ],
)
def test_an_op_says_what_it_refuses(apply, op, inputs, options, words):
    assert apply(op, *inputs, options=options, status=2) == b"old"
    assert words in apply.stderr


def test_an_index_out_of_range_is_named_with_its_place(apply):
    assert apply("embedding", X, np.array([0, 5]), status=2) == b"old"
    assert "embedding: one of its kernels met an index that is out of range, in indices" in apply.stderr
    assert apply.stderr.endswith(": element 1 is 5\n")
    apply("embedding", X, np.array([0, 1 << 32]), status=2)
    assert apply.stderr.endswith("out of range, in indices\n")


@pytest.mark.parametrize("n", [4, 70], ids=["in registers", "blocked"])
def test_pivots_may_lie_at_either_end_of_f32(apply, n):
    sizes = np.resize([2e38, 1e-39], n // 2)
    a = np.kron(np.diag(sizes), [[1, 0], [0.5, 1]]).astype(np.float32)
    np.testing.assert_allclose(apply("solve", a, a.sum(1)), 1, rtol=1e-4)


def test_an_l1_norm_may_be_too_large_for_f32(apply):
    np.testing.assert_allclose(apply("normalize", np.full((1, 2), 3e38, "f"), options="--norm l1"), 0.5, 1e-5)


def test_inputs_may_follow_two_dashes(cli, tmp_path):
    np.save(tmp_path / "-x.npy", X)
    cli("apply", "transpose", "-o", "y.npy", "--", "-x.npy", cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), X.T)


def test_paths_that_cannot_be_used(cli, tmp_path):
    np.save(tmp_path / "x.npy", X)
    assert "No such file" in cli("apply", "softmax", "none.npy", "-o", "y.npy", status=2, cwd=tmp_path).stderr
    assert "cannot write" in cli("apply", "softmax", "x.npy", "-o", "no/y.npy", status=2, cwd=tmp_path).stderr
    assert "-o" in cli("apply", "softmax", "x.npy", status=2, cwd=tmp_path).stderr


def test_a_damaged_header_is_read_or_refused_but_never_crashes(cli, tmp_path):
    chance = random.Random(1)
    statuses = set()
    for _ in range(60):
        content = bytearray(saved(X))
        content[chance.randrange(8, 80)] = chance.choice(b"\0\xff9(),'[ ")
        (tmp_path / "x.npy").write_bytes(content)
        command = [cli.build / "upwarp", "apply", "softmax", "x.npy", "-o", "y.npy"]
        statuses.add(subprocess.run(command, cwd=tmp_path, capture_output=True).returncode)
    assert statuses == {0, 2}


def test_a_singular_matrix_is_refused_unless_info_is_saved(apply, tmp_path):
    a = np.stack([np.eye(3), np.ones((3, 3))]).astype(np.float32)
    assert apply("inverse", a, status=2) == b"old"
    assert "matrix 1 of a is singular" in apply.stderr
    x = apply("inverse", a, options=f"-o {tmp_path / 'info.npy'}")
    assert np.load(tmp_path / "info.npy").tolist() == [0, 2]
    assert (x[0] == a[0]).all() and np.isnan(x[1]).all()


def test_a_scaled_i8_sum_is_exact_up_to_its_limit_and_refused_past_it(apply):
    def inputs(length):
        return np.full((1, length), -128, np.int8), np.full(length, -128, np.int8), np.ones((1, 1), "f")

    assert apply("gemv", *inputs(131071)).tolist() == [131071 * 128 * 128]
    apply("gemv", *inputs(131072), status=2)
    assert "at most 131071 terms" in apply.stderr
