"""solve and inverse beside LAPACK, which PyTorch calls on the CPU."""

import pytest
import torch
from cuda_tensors import IN_SIMULATOR, exact, needs_cuda_build, random
from torch import Tensor

import upwarp

pytestmark = needs_cuda_build

SMALL = [(rung, n) for rung in upwarp.rungs("solve") for n in (7, 40)]
ORDERS = SMALL if IN_SIMULATOR else [*SMALL, ("blocked", 500), ("blocked", 2100)]


def conditioned(n: int, condition: float) -> Tensor:
    """Float32 matrices whose singular values fall evenly, in ratio, from 1 to 1 / condition."""
    draws = torch.randn(2, 4 if n < 100 else 1, n, n, generator=torch.Generator().manual_seed(n))
    left, right = torch.linalg.qr(draws.double()).Q
    return (left * condition ** -torch.linspace(0, 1, n) @ right).float()


def residual(left: Tensor, right: Tensor, product: Tensor) -> float:
    """The worst of the batch, relative to the sizes of the factors."""
    norm = torch.linalg.matrix_norm
    return (norm(left.double() @ right.double() - product) / norm(left) / norm(right)).max().item()


@pytest.mark.parametrize("condition", [10, 1e6])
@pytest.mark.parametrize(("rung", "n"), ORDERS)
def test_residuals_are_within_ten_times_lapacks(rung: str, n: int, condition: float) -> None:
    a, identity = conditioned(n, condition), torch.eye(n)
    b = a @ random(n, 2).cpu()  # a small solution, on which multiplying by an inverse would fail
    ours = exact(upwarp.solve(a.cuda(), b.cuda(), rung=rung))
    assert residual(a, ours, b) <= 10 * residual(a, torch.linalg.solve(a, b), b)

    def on_the_better_side(x: Tensor) -> float:
        return min(residual(a, x, identity), residual(x, a, identity))

    ours = exact(upwarp.inverse(a.cuda(), rung=rung))
    assert on_the_better_side(ours) <= 10 * on_the_better_side(torch.linalg.inv(a))


@pytest.mark.parametrize("rung", upwarp.rungs("inverse"))
def test_info_is_lapacks(rung: str) -> None:
    a = conditioned(20, 10)
    a[0, :, 17], a[2, :, 0], a[2, :, 5] = 0, 0, 0
    for pair, expected in zip(a.split(2), ([18, 0], [1, 0]), strict=True):  # two fill the simulator's SMs
        x, info = upwarp.inverse_ex(pair.cuda(), rung=rung)
        assert info.cpu().tolist() == torch.linalg.inv_ex(pair).info.tolist() == expected
        assert exact(x)[0].isnan().all()
        torch.testing.assert_close(exact(x)[1].float(), pair[1].inverse(), rtol=0, atol=1e-4)


def test_refusals() -> None:
    a = random(2, 3, 3)
    with pytest.raises(ValueError, match=r"inverse: a has shape \[2, 2, 3\]; expected square matrices"):
        upwarp.inverse(a[:, :2])
    with pytest.raises(ValueError, match=r"solve: b has shape \[2, 2, 3\]; expected \[2, 3, 3\]"):
        upwarp.solve(a, a[:, :2])
    with pytest.raises(ValueError, match="solve: b is i32; expected f32"):
        upwarp.solve(a, a.view(torch.int32))
    with pytest.raises(ValueError, match="inverse: a is f16; expected f32"):
        upwarp.inverse(a.cpu().half().cuda())
