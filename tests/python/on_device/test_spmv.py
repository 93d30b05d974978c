"""A prepared matrix, and a matrix with a bad index."""

import pytest
import torch
from cuda_tensors import assert_close, exact, moved, needs_cuda_build, random

import upwarp

pytestmark = needs_cuda_build

DENSE = torch.tensor([[1.0, 0, 2], [0, 0, 0], [0, 3, 4], [5, 0, 0]])


def matrix(last_column: int = 0) -> list[torch.Tensor]:
    arrays = [1.0, 2, 3, 4, 5], [0, 2, 2, 4, 5], [0, 2, 1, 2, last_column]
    return [moved(torch.tensor(array), "cuda") for array in arrays]


def test_a_prepared_matrix_serves_many_vectors_of_one_length() -> None:
    times = upwarp.prepare_spmv(*matrix())
    for x in (moved(random(3), "cuda"), moved(random(6), "cuda")[::2]):
        assert_close(times(x), exact(DENSE) @ exact(x))
    with pytest.raises(ValueError, match=r"x has shape \[2\]; expected \[3\]"):
        times(moved(random(2), "cuda"))


def test_a_bad_column_is_reported() -> None:
    x = moved(random(3), "cuda")
    with pytest.raises(ValueError, match=r"columns\[4\] is 3"):
        upwarp.prepare_spmv(*matrix(3))(x)
    upwarp.spmv(*matrix(3), x)
    with pytest.raises(ValueError, match="out of range"):
        upwarp.check()
