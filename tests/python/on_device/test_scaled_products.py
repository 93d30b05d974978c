"""What the samples cannot show of quantize, gemv and dgmm."""

import pytest
import torch
from cuda_tensors import exact, needs_cuda_build, random

import upwarp

pytestmark = needs_cuda_build

FORMATS = {"e4m3": torch.float8_e4m3fn, "e5m2": torch.float8_e5m2}


def bytes_of(y: torch.Tensor) -> torch.Tensor:
    return y.view(torch.uint8).cpu()


@pytest.mark.parametrize("format", FORMATS)
def test_every_f16_in_range_gives_pytorchs_byte(format: str) -> None:
    x = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.float16)
    x = x[x.abs() <= torch.finfo(FORMATS[format]).max][None]
    y, _ = upwarp.quantize(x.cuda(), "tensor", format=format, scale=1)
    assert y.dtype == FORMATS[format]
    assert torch.equal(bytes_of(y), bytes_of(x.to(y.dtype)))


@pytest.mark.parametrize(
    ("per", "height", "width"),
    [("tensor", 256, 256), ("row", 1, 256), ("group", 1, 128), ("block", 128, 128)],
)
def test_scales_and_bytes_are_pytorchs(per: str, height: int, width: int) -> None:
    x = random(256, 256)
    y, scales = upwarp.quantize(x, per)
    tiles = x.cpu().view(256 // height, height, 256 // width, width)
    expected = tiles.abs().amax((1, 3), keepdim=True) / torch.tensor(448.0)
    assert torch.equal(scales.cpu(), expected[:, 0, :, 0])
    assert torch.equal(bytes_of(y), bytes_of((tiles / expected).to(y.dtype).view(x.shape)))


@pytest.mark.parametrize("format", FORMATS)
def test_zeros_and_saturation(format: str) -> None:
    top, x = torch.finfo(FORMATS[format]).max, torch.tensor([[0, 0, 0], [2, -torch.inf, torch.nan]]).cuda()
    expected = torch.tensor([[0, 0, 0], [top, -top, torch.nan]])
    for scale, scales_expected in ((None, [1, 2 / top]), (1e-9, [1e-9, 1e-9])):
        y, scales = upwarp.quantize(x, format=format, scale=scale)
        torch.testing.assert_close(y.cpu().float(), expected, rtol=0, atol=0, equal_nan=True)
        assert scales.cpu().flatten().tolist() == pytest.approx(scales_expected)


def test_gemv_takes_what_quantize_gives() -> None:
    weights, scales = upwarp.quantize(random(6, 64))
    x = random(64).cpu().half()
    expected = (weights.cpu().double() * exact(scales)) @ x.double()
    torch.testing.assert_close(upwarp.gemv(weights, x.cuda(), scales).cpu(), expected.half())


def test_an_int8_product_is_exact() -> None:
    a = torch.randint(-128, 128, (3, 4096), dtype=torch.int8, generator=torch.Generator().manual_seed(0))
    assert torch.equal(upwarp.mv(a.cuda(), a[0].cuda()).cpu(), a.int() @ a[0].int())


def test_refusals() -> None:
    a, x = random(3, 4), random(4)
    fp8, integers = upwarp.quantize(a)[0], a.view(torch.int8)
    refusals = {
        r"x has shape \[4\]; expected \[3\]": lambda: upwarp.mv(a.T, x),
        "expected a matrix": lambda: upwarp.mv(x, x),
        "x is f32; expected f16 or bf16 beside FP8": lambda: upwarp.mv(fp8, x),
        r"scales is f32 \[4\]; expected f32, either one or \[3, 1\]": lambda: upwarp.gemv(a, x, x),
        r"c has shape \[4\]; expected \[3\]": lambda: upwarp.addmv(x, a, x),
        "scales is absent": lambda: upwarp.gemv(integers, integers[0], alpha=2),
        r"d has shape \[4\]; expected \[3\]": lambda: upwarp.dgmm(a, x),
        r"a has shape \[4\]; expected \[..., rows, columns\]": lambda: upwarp.dgmm(x, x),
        r"x has shape \[4\]; expected \[..., rows, columns\]": lambda: upwarp.quantize(x),
        "scale is -1; expected a positive": lambda: upwarp.quantize(a, scale=-1),
    }
    for message, call in refusals.items():
        with pytest.raises(ValueError, match=message):
            call()
