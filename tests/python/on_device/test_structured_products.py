"""What trmm and symm refuse."""

import pytest
from cuda_tensors import needs_cuda_build, random

import upwarp

pytestmark = needs_cuda_build


def test_refusals() -> None:
    with pytest.raises(ValueError, match=r"trmm: a has shape \[3\]; expected a matrix"):
        upwarp.trmm(random(3), random(3, 2))
    with pytest.raises(ValueError, match=r"trmm: b has shape \[2, 2\]; expected 3 rows"):
        upwarp.trmm(random(3, 3), random(2, 2))
    with pytest.raises(ValueError, match=r"symm: a has shape \[2, 3\]; expected a square"):
        upwarp.symm(random(2, 3), random(3, 2))
