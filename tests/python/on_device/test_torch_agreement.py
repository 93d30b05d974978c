"""Every function against PyTorch in float64, on drawn shapes, strides and dtypes."""

from typing import Any

import pytest
import torch
from cuda_tensors import IN_SIMULATOR, exact, moved, needs_cuda_build
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from torch import Tensor

import upwarp
from kernels.linalg.gemm.samples import gemm
from kernels.patterns.filter1d.peer import peer as filtered
from kernels.patterns.grayscale.peer import peer as grayscale

pytestmark = needs_cuda_build

LONGEST = 70 if IN_SIMULATOR else 700
drawn = settings(
    max_examples=50 if IN_SIMULATOR else 200,
    deadline=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
)

dtypes = st.sampled_from([torch.float32, torch.float16, torch.bfloat16])
lengths = st.one_of(st.integers(1, LONGEST), st.sampled_from([0, 1, 8, 64]))
scales = st.sampled_from([1.0, 0.0, -0.75, 2.0])


@st.composite
def shapes(draw: st.DrawFn, least_rank: int = 0) -> list[int]:
    rank = draw(st.integers(least_rank, 4))
    return list(draw(st.permutations([draw(lengths if i < 2 else st.integers(1, 3)) for i in range(rank)])))


@st.composite
def broadcastable(draw: st.DrawFn, shape: list[int]) -> list[int]:
    return [draw(st.sampled_from([length, 1])) for length in shape[draw(st.integers(0, len(shape))) :]]


@st.composite
def views(draw: st.DrawFn, shape: list[int], dtype: torch.dtype) -> Tensor:
    """Axes in any order, dense or with gaps, some of them repeating one element, from any offset."""
    strides, span, dense = [0] * len(shape), 1, draw(st.booleans())
    for axis in draw(st.permutations(range(len(shape)))):
        strides[axis] = span * (1 if dense else draw(st.sampled_from([1, 2, 0])))
        span = max(span, strides[axis] * shape[axis] + (0 if dense else draw(st.integers(0, 1))))
    offset = draw(st.sampled_from([0, 1, 8]))
    storage = torch.randn(offset + span, generator=torch.Generator().manual_seed(span)).to(dtype)
    return storage.as_strided(shape, strides, offset)


def axes(shape: list[int]) -> st.SearchStrategy[int]:
    rank = max(len(shape), 1)
    return st.integers(-rank, rank - 1)


def assert_agrees(ours: Tensor, expected: Tensor, dtype: torch.dtype, terms: Tensor | float) -> None:
    """Allows one rounding to the dtype, and float32's error in a sum whose terms' sizes total `terms`."""
    assert (ours.shape, ours.dtype) == (expected.shape, dtype)
    limits = torch.finfo(dtype)
    allowed = (
        limits.eps * expected.abs() + 16 * torch.finfo(torch.float32).eps * terms + limits.tiny * limits.eps
    )
    values = exact(ours)
    assert (
        ((values - expected).abs() <= allowed)
        | (values == expected.to(dtype).double())
        | (values.isnan() & expected.isnan())
    ).all()


@drawn
@given(st.data(), shapes(), dtypes, scales)
def test_add(data: st.DataObject, shape: list[int], dtype: torch.dtype, alpha: float) -> None:
    both = data.draw(st.permutations([shape, data.draw(broadcastable(shape))]))
    a, b = (data.draw(views(each, dtype)) for each in both)
    ours = upwarp.add(moved(a, "cuda"), moved(b, "cuda"), alpha=alpha)
    assert_agrees(ours, torch.add(a.double(), b.double(), alpha=alpha), dtype, 1)


@drawn
@given(st.data(), shapes(2), st.one_of(dtypes, st.sampled_from([torch.int8, torch.float64, torch.complex64])))
def test_transpose(data: st.DataObject, shape: list[int], dtype: torch.dtype) -> None:
    x = data.draw(views(shape, dtype))
    assert torch.equal(upwarp.transpose(moved(x, "cuda")).cpu(), x.mT)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@drawn
@given(data=st.data(), shape=shapes(), dtype=dtypes)
def test_softmax(name: str, data: st.DataObject, shape: list[int], dtype: torch.dtype) -> None:
    x, dim = data.draw(views(shape, dtype)), data.draw(axes(shape))
    expected = getattr(torch, name)(x.double(), dim)
    terms = expected if name == "softmax" else 4
    assert_agrees(getattr(upwarp, name)(moved(x, "cuda"), dim), expected, dtype, terms)


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "amin", "amax", "argmin", "argmax"])
@drawn
@given(data=st.data(), shape=shapes(), dtype=dtypes, keepdim=st.booleans())
def test_reduce(name: str, data: st.DataObject, shape: list[int], dtype: torch.dtype, keepdim: bool) -> None:
    x, dim = data.draw(views(shape, dtype)), data.draw(st.one_of(axes(shape), st.none()))
    count = x.numel() if dim is None or not shape else shape[dim]
    if name == "prod":  # factors so near 1 that no order of multiplying them overflows
        x.as_strided((x.untyped_storage().nbytes() // x.element_size(),), (1,), 0).div_(max(count, 1)).exp_()

    def theirs(values: Tensor) -> Any:
        if dim is not None:
            return getattr(torch, name)(values, dim, keepdim)
        return getattr(torch, name)(values.flatten(), 0).reshape([1] * len(shape) if keepdim else [])

    if count == 0 and name.startswith("a"):
        with pytest.raises(ValueError, match="of none is undefined"):
            getattr(upwarp, name)(moved(x, "cuda"), dim, keepdim)
        return
    ours, expected = getattr(upwarp, name)(moved(x, "cuda"), dim, keepdim), theirs(x.double())
    if name.startswith("a"):
        assert torch.equal(ours.cpu(), expected if name.startswith("arg") else expected.to(dtype))
    else:
        assert_agrees(
            ours, expected, dtype, theirs(x.double().abs()) * (1 + count / 16 if name == "prod" else 1)
        )


@drawn
@given(st.data(), shapes(), dtypes)
def test_cumsum(data: st.DataObject, shape: list[int], dtype: torch.dtype) -> None:
    x, dim = data.draw(views(shape, dtype)), data.draw(axes(shape))
    ours = upwarp.cumsum(moved(x, "cuda"), dim)
    assert_agrees(ours, x.double().cumsum(dim), dtype, x.double().abs().cumsum(dim))


@drawn
@given(st.data(), shapes(), dtypes)
def test_compact_and_histogram(data: st.DataObject, shape: list[int], dtype: torch.dtype) -> None:
    x, mask = data.draw(views(shape, dtype)), data.draw(views(shape, torch.float32)) > 0
    values, count = upwarp.compact(moved(x, "cuda"), moved(mask, "cuda"))
    assert torch.equal(values.cpu()[: count.cpu()], x.masked_select(mask))
    counts = upwarp.histogram(moved(x, "cuda"), 8, -1, 3)
    assert torch.equal(counts.cpu(), x.float().histc(8, -1, 3).long())


@drawn
@given(shapes(), st.sampled_from([3, 4]))
def test_grayscale(shape: list[int], channels: int) -> None:
    x = torch.randint(256, [*shape, 4], dtype=torch.uint8, generator=torch.Generator().manual_seed(1))
    pixels = x[..., :channels]
    assert torch.equal(upwarp.grayscale(moved(pixels, "cuda")).cpu(), grayscale(pixels))


@drawn
@given(st.data(), st.integers(1, 2), st.sampled_from(["zero", "replicate", "reflect"]))
def test_filters(data: st.DataObject, axes: int, border: Any) -> None:
    sides = [data.draw(st.integers(1, LONGEST)) for _ in range(axes)]
    taps = [data.draw(st.integers(1, min(2 * side - 1, 12))) for side in sides]
    x, weight = (data.draw(views(shape, torch.float32)) for shape in ([2, *sides], taps))
    ours = (upwarp.filter1d, upwarp.filter2d)[axes - 1](moved(x, "cuda"), moved(weight, "cuda"), border)
    terms = filtered(x.double().abs(), weight.double().abs(), border)
    assert_agrees(ours, filtered(x.double(), weight.double(), border), torch.float32, terms * max(taps))


def keys_with_ties(data: st.DataObject, shape: list[int]) -> Tensor:
    dtype = data.draw(
        st.sampled_from([torch.bfloat16, torch.float32, torch.float64, torch.int16, torch.int64])
    )
    x = data.draw(views(shape, torch.float32))
    return (
        (4 * x).round().to(dtype) if data.draw(st.booleans()) or not dtype.is_floating_point else x.to(dtype)
    )


def assert_same(ours: tuple[Tensor, ...], expected: tuple[Tensor, ...]) -> None:
    torch.testing.assert_close([x.cpu() for x in ours], list(expected), rtol=0, atol=0)


@drawn
@given(st.data(), shapes(1), st.booleans())
def test_sort_and_topk(data: st.DataObject, shape: list[int], descending: bool) -> None:
    x, values, dim = (
        keys_with_ties(data, shape),
        data.draw(views(shape, torch.float32)),
        data.draw(axes(shape)),
    )
    keys, indices = x.sort(dim=dim, descending=descending, stable=True)
    on_device, k = moved(x, "cuda"), data.draw(st.integers(0, shape[dim]))
    assert_same(upwarp.sort(on_device, dim, descending), (keys, indices))
    pairs = upwarp.sort_pairs(on_device, moved(values, "cuda"), dim, descending)
    assert_same(pairs, (keys, values.gather(dim, indices)))
    assert_same(
        upwarp.topk(on_device, k, dim, descending), (keys.narrow(dim, 0, k), indices.narrow(dim, 0, k))
    )


@drawn
@given(st.data(), lengths, lengths, st.booleans())
def test_merge(data: st.DataObject, m: int, n: int, descending: bool) -> None:
    runs = [run.sort(descending=descending).values for run in keys_with_ties(data, [m + n]).split([m, n])]
    a, b, *values = (moved(x, "cuda") for x in (*runs, torch.arange(m), torch.arange(m, m + n)))
    expected = torch.cat(runs).sort(descending=descending, stable=True)
    assert_same(upwarp.merge_pairs(a, b, *values, descending), expected)
    assert_same((upwarp.merge(a, b, descending),), expected[:1])


@drawn
@given(st.data(), st.tuples(lengths, lengths, lengths), dtypes, scales, scales)
def test_gemm(
    data: st.DataObject, sides: tuple[int, int, int], dtype: torch.dtype, alpha: float, beta: float
) -> None:
    (m, n, k), flip_a, flip_b = sides, data.draw(st.booleans()), data.draw(st.booleans())
    all_shapes = [
        [k, m] if flip_a else [m, k],
        [n, k] if flip_b else [k, n],
        data.draw(broadcastable([m, n])),
    ]
    inputs = [data.draw(views(shape, dtype)) for shape in all_shapes[: data.draw(st.integers(2, 3))]]
    options: dict[str, Any] = {"transpose_a": flip_a, "transpose_b": flip_b}
    ours = upwarp.gemm(*(moved(x, "cuda") for x in inputs), alpha=alpha, beta=beta, **options)
    expected = gemm(*(x.double() for x in inputs), alpha=alpha, beta=beta, **options)
    terms = gemm(*(x.double().abs() for x in inputs), alpha=abs(alpha), beta=abs(beta), **options)
    assert_agrees(ours, expected, dtype, terms * (1 + k / 32))  # repeated terms round the same way
