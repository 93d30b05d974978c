"""gemm_fp8 and grouped_gemm: values against PyTorch in float64, and what they refuse."""

import pytest
import torch
from cuda_tensors import moved, needs_cuda_build
from samples import SAMPLES, name_of
from sampling import Sample

import upwarp

pytestmark = needs_cuda_build

PRODUCTS = [sample for sample in SAMPLES if sample.name in ("gemm_fp8", "grouped_gemm")]


def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return moved(torch.zeros(shape, dtype=dtype), "cuda")


@pytest.mark.parametrize("sample", PRODUCTS, ids=name_of)
def test_values(sample: Sample) -> None:
    inputs = sample.inputs()
    found = moved(sample.ours(*(moved(x, "cuda") for x in inputs)), "cpu")
    torch.testing.assert_close(found, sample.expected(*inputs).bfloat16())


def test_shapes_and_scales_that_do_not_fit_are_refused() -> None:
    a, b, one = zeros(3, 200, dtype=torch.float8_e5m2), zeros(5, 200, dtype=torch.float8_e5m2), zeros()
    with pytest.raises(ValueError, match=r"expected \[M, K\] and \[N, K\]"):
        upwarp.gemm_fp8(a, b.T, one, one)
    with pytest.raises(ValueError, match=r"scale_a has shape \[3, 3\]; .* block of 1 by 128"):
        upwarp.gemm_fp8(a, b, zeros(3, 3), one)
    with pytest.raises(ValueError, match=r"scale_b has shape \[5, 2\]; .* block of 128 by 128"):
        upwarp.gemm_fp8(a, b, one, zeros(5, 2))
    with pytest.raises(ValueError, match="scale_a is absent; expected f32"):
        upwarp.grouped_gemm(a, b[None], zeros(1, dtype=torch.int32))
    with pytest.raises(ValueError, match=r"sizes has shape \[2\]; expected \[1\]"):
        upwarp.grouped_gemm(a, b[None], zeros(2, dtype=torch.int32), one, one)
    with pytest.raises(ValueError, match=r"expected \[groups, N, K\]"):
        upwarp.grouped_gemm(a, b, zeros(1, dtype=torch.int32), one, one)
