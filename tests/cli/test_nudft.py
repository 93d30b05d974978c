"""What nudft refuses, and its rounding beside a peak. The adjoint test is in tests/host/test_nudft.c."""

import os

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("x", "k", "options", "message"),
    [
        ((5, 2), (5,), "--columns 3", "k has shape [5]; expected [samples, 1 to 3 axes]"),
        ((5, 2), (5, 4), "--columns 3", "k has shape [5, 4]"),
        ((4, 2), (5, 1), "--columns 3", "x has shape [4, 2]; expected [5, 2]"),
        ((5, 2), (5, 2), "--columns 3", "rows is not set, but k has shape [5, 2]"),
        ((5, 2), (5, 1), "--rows 2 --columns 3", "rows is set, but k has shape [5, 1]"),
        ((5, 2), (5, 1), "--columns -3", "columns is -3; expected 0 to"),
        ((3, 4, 2), (5, 3), "--direction forward", "expected an image of 3 axes"),
        ((3, 4, 3), (5, 2), "--direction forward", "then 2 for the real and imaginary parts"),
        ((3, 2), (5, 1), "--direction forward --columns 3", "takes the image's shape from x"),
    ],
)
def test_refusals(cli, tmp_path, x, k, options, message):
    np.save(tmp_path / "x.npy", np.zeros(x, np.float32))
    np.save(tmp_path / "k.npy", np.zeros(k, np.float32))
    done = cli("apply", "nudft", "x.npy", "k.npy", "-o", "y.npy", *options.split(), status=2, cwd=tmp_path)
    assert message in done.stderr


@pytest.mark.parametrize("columns", [6, 8])
def test_a_peak_passes_few_roundings_to_its_mirror_image(cli, tmp_path, columns):
    """Equal samples peak at the centre. Many SMs cut the sum into many parts, whose roundings add up."""
    x = np.tile(np.float32([0.7, -0.3]), (30000, 1))
    k = np.random.default_rng(0).uniform(-0.5, 0.5, (len(x), 1)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "k.npy", k)
    command = ["apply", "nudft", "x.npy", "k.npy", "-o", "y.npy", "--columns", columns, "--sim"]
    cli(*command, cwd=tmp_path, env=os.environ | {"UPWARP_SIM_SMS": "132"})
    centre = columns // 2
    truth = np.exp(2j * np.pi * np.outer(np.arange(columns) - centre, k)) @ x.view(np.complex64)[:, 0]
    y = np.load(tmp_path / "y.npy").view(np.complex64)[:, 0]
    assert abs(y[centre - 1] - truth[centre - 1]) < 1.5 * 2**-24 * abs(truth[centre])
