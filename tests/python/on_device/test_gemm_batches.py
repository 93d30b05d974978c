"""Batches and fused activations, beyond the samples."""

import pytest
import torch
from cuda_tensors import assert_close, exact, moved, needs_cuda_build, random

import upwarp

pytestmark = needs_cuda_build


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ((2, 3, 4), (5, 4, 6), r"b has shape \[5, 4, 6\]; expected a batch that broadcasts"),
        ((2, 3, 4), (2, 5, 6), "expected 4 rows"),
        ((4,), (4, 6), r"a has shape \[4\]; expected a matrix"),
        ((1, 1, 2, 3, 4), (4, 6), "along one or two axes"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(a: tuple[int, ...], b: tuple[int, ...], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        upwarp.matmul(random(*a), random(*b))


def test_a_teaching_rung_says_what_it_lacks() -> None:
    with pytest.raises(NotImplementedError, match="one product at a time"):
        upwarp.bmm(random(2, 3, 4), random(2, 4, 5), rung="naive")
    with pytest.raises(NotImplementedError, match="fuses no activation"):
        upwarp.linear(random(3, 4), random(5, 4), activation="relu", rung="naive")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_heads_are_multiplied_where_they_lie(dtype: torch.dtype) -> None:
    """Queries are stored as [batch, token, head, depth], and all the heads share their keys."""
    whole_numbers = (2 * random(2, 9, 4, 16).cpu()).round().clamp(-3, 3).to(dtype)  # so sums are exact
    heads = moved(whole_numbers, "cuda").transpose(1, 2)
    queries, keys = heads[:, :3], heads[:, 3:].expand(-1, 3, -1, -1)
    assert_close(upwarp.matmul(queries, keys.mT), exact(queries) @ exact(keys).mT)


@pytest.mark.parametrize(("activation", "kept"), [("none", 2), ("relu", 3)])
def test_the_bias_is_kept_only_for_an_activations_gradient(activation: str, kept: int) -> None:
    y = upwarp.linear(random(3, 4).requires_grad_(), random(5, 4), random(5), activation=activation)
    assert y.grad_fn is not None
    assert len(y.grad_fn.saved_tensors) == kept  # type: ignore[attr-defined]
