"""CuPy and JAX."""

import os
from typing import Any

import numpy as np
import pytest
from cuda_tensors import needs_gpu
from samples import FLOAT_SAMPLES, name_of
from sampling import Sample

import upwarp

pytestmark = needs_gpu

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX takes most of the GPU


def check(sample: Sample, upload: Any, download: Any) -> None:
    if sample.name == "quantize":
        pytest.skip("NumPy has no FP8, to compare in")
    values = [x.numpy() for x in sample.inputs()]
    inputs = list(map(upload, values))
    output = sample.ours(*inputs)
    assert type(output) is type(inputs[0])
    expected = sample.expected(*sample.inputs())
    np.testing.assert_allclose(download(output), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("sample", FLOAT_SAMPLES, ids=name_of)
def test_cupy(sample: Sample) -> None:
    cupy = pytest.importorskip("cupy")
    check(sample, lambda x: cupy.asarray(x[::-1].copy())[::-1] if x.ndim else cupy.asarray(x), cupy.asnumpy)


def test_cupy_keeps_its_stream_and_its_pool() -> None:
    """Only a call that stays on the stream and allocates from the pool can be captured."""
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.asarray(np.zeros(1000, np.float32))
        upwarp.add(x, x)
        stream.begin_capture()
        y = upwarp.add(x, x)
        graph = stream.end_capture()
        x.set(np.ones(1000, np.float32))
        graph.launch(stream)
        assert (y.get() == 2).all()


@pytest.mark.parametrize("sample", FLOAT_SAMPLES, ids=name_of)
def test_jax(sample: Sample) -> None:
    jax = pytest.importorskip("jax")
    with jax.enable_x64(sample.name == "adamw_step"):  # its step is an int64
        check(sample, jax.device_put, np.asarray)


def test_jax_in_bfloat16() -> None:
    jnp = pytest.importorskip("jax.numpy")
    y = upwarp.softmax(jnp.ones((2, 4), jnp.bfloat16))
    assert y.dtype == jnp.bfloat16 and (np.asarray(y) == 0.25).all()
