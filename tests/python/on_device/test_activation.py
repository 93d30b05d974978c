"""What the samples cannot show of the activations: tails, views that need no copy, and refusals."""

import pytest
import torch
from cuda_tensors import assert_close, exact, moved, needs_cuda_build, random
from torch.nn import functional

import upwarp

pytestmark = needs_cuda_build


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_gelu_of_every_16_bit_number_is_rounded_nearly_right(dtype: torch.dtype) -> None:
    x = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    x = x[x.isfinite()]
    expected = x.double() * torch.special.erfc(-x.double() / 2**0.5) / 2
    about = torch.finfo(dtype)
    torch.testing.assert_close(exact(upwarp.gelu(x.cuda())), expected, rtol=0.55 * about.eps, atol=about.tiny)


def test_swiglu_reads_the_halves_of_a_tensor_where_they_lie() -> None:
    gate, up = random(64, 256).chunk(2, -1)
    torch.cuda.reset_peak_memory_stats()
    y = upwarp.swiglu(gate, up)
    assert torch.cuda.max_memory_allocated() == torch.cuda.memory_allocated()
    assert_close(y, functional.silu(exact(gate)) * exact(up))


def test_channels_stay_last() -> None:
    x = moved(torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last), "cuda")
    y = upwarp.relu(x)
    assert y.stride() == x.stride()
    assert_close(y, exact(x).relu())


def test_refusals() -> None:
    x = random(3, 4)
    refusals = {
        r"up has shape \[3, 2\]; expected \[3, 4\]": lambda: upwarp.swiglu(x, x[:, :2]),
        "up is i32; expected f32": lambda: upwarp.swiglu(x, x.view(torch.int32)),
        "up is absent": lambda: upwarp.activation(x, "swiglu"),
        "up is given; expected none for relu": lambda: torch.ops.upwarp.activation(x, x),
        "alpha is 2; expected none .* for tanh": lambda: upwarp.activation(x, "tanh", alpha=2),
        "alpha is 0; expected any other beta": lambda: upwarp.softplus(x, beta=0),
        "approximate is 'erf'": lambda: upwarp.gelu(x, "erf"),
        r"dy has shape \[4\]; expected \[3, 4\]": lambda: torch.ops.upwarp.activation_backward(x[0], x),
    }
    for message, call in refusals.items():
        with pytest.raises(ValueError, match=message):
            call()
