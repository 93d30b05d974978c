"""What the samples cannot show of mla and sparse_attention: their agreement, bad data, errors and graphs."""

import pytest
import torch
from cuda_tensors import exact, needs_cuda_build, needs_gpu
from torch import Tensor

import upwarp

pytestmark = needs_cuda_build

EMPTY = -1


def randn16(*shape: int) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(len(shape))).half()


def i32(values: object) -> Tensor:
    return torch.as_tensor(values, dtype=torch.int32).cuda()


def dense(**changes: object) -> tuple[Tensor, Tensor]:
    usual = {"q": randn16(1, 1, 2, 16).cuda(), "cache": randn16(2, 64, 16).cuda(), "value_size": 8}
    return upwarp.mla(**usual | {"page_table": i32([[1]]), "lengths": i32([5])} | changes, return_lse=True)


def sparse(**changes: object) -> tuple[Tensor, Tensor]:
    usual = {"q": randn16(1, 2, 16).cuda(), "keys": randn16(9, 16).cuda(), "value_size": 8}
    return upwarp.sparse_attention(**usual | {"indices": i32([[4, 0]])} | changes, return_lse=True)


@pytest.mark.parametrize("rung", ["simple", None])
def test_listing_every_position_equals_dense_attention(rung: str | None) -> None:
    lengths, table, q, cache = [70, 3], [[2, 0], [1, -9]], randn16(2, 2, 3, 576), randn16(3, 64, 576)
    cache[0, 6:] = cache[1, 3:] = torch.nan
    seen = torch.tensor([[length - 1, length] for length in lengths]).view(-1, 1)
    shuffled = torch.randperm(100, generator=torch.Generator().manual_seed(0))
    indices = i32(torch.where(shuffled < seen, shuffled, EMPTY))

    whole = upwarp.mla(q.cuda(), cache.cuda(), i32(table), i32(lengths), return_lse=True, rung=rung)
    listed = upwarp.sparse_attention(
        q.flatten(0, 1).cuda(), cache.cuda(), indices, i32(table), return_lse=True, rung=rung
    )
    upwarp.check()
    for ours, expected in zip(listed, whole, strict=True):
        torch.testing.assert_close(exact(ours), exact(expected).flatten(0, 1), rtol=2e-3, atol=2e-3)


def test_huge_tied_scores_share_their_weight_across_uneven_parts() -> None:
    q, keys = torch.zeros(1, 1, 8).half(), torch.zeros(9, 8).half()
    q[..., 0] = keys[:, 0] = 3000
    keys[8, 1] = 9
    indices = i32([[*range(9), *[EMPTY] * 7]])
    out, _ = sparse(q=q.cuda(), keys=keys.cuda(), indices=indices, scale=1.0, rung="shared_slots")
    assert exact(out)[0, 0, 1] == 1


def test_no_keys_give_zeros() -> None:
    for out, lse in dense(page_table=i32([[-7]]), lengths=i32([0])), sparse(indices=i32([[EMPTY] * 3])):
        assert not exact(out).any() and exact(lse).isneginf().all()
    upwarp.check()


@pytest.mark.parametrize("rung", ["simple", None])
@pytest.mark.parametrize("index", [9, -2, 2**31 - 1, -(2**31)])
def test_a_bad_index_is_an_empty_slot_and_is_reported(index: int, rung: str | None) -> None:
    expected, _ = sparse(indices=i32([[4, EMPTY, 0]]), rung=rung)
    upwarp.check()
    out, _ = sparse(indices=i32([[4, index, 0]]), rung=rung)
    with pytest.raises(ValueError, match=r"sparse_attention.*out of range"):
        upwarp.check()
    assert torch.equal(exact(out), exact(expected))


@pytest.mark.parametrize("rung", ["simple", None])
@pytest.mark.parametrize(("page", "length"), [(2, 64), (-1, 5), (1, 65), (1, -1)])
def test_a_bad_page_or_length_is_reported(page: int, length: int, rung: str | None) -> None:
    out, _ = dense(page_table=i32([[page]]), lengths=i32([length]), rung=rung)
    with pytest.raises(ValueError, match=r"mla.*out of range"):
        upwarp.check()
    assert not exact(out).any()


def as_argument(value: object) -> object:
    """A tuple is the shape of floats, and a list holds integers."""
    return (
        randn16(*value).cuda()
        if isinstance(value, tuple)
        else i32(value)
        if isinstance(value, list)
        else value
    )


@pytest.mark.parametrize(
    ("op", "changes", "words"),
    [
        (dense, {"q": (1, 2, 16)}, r"expected \[sequences, queries, heads, width\]"),
        (dense, {"q": (1, 1, 1, 584)}, "a width from 1 to 576"),
        (dense, {"cache": (2, 16, 16)}, r"expected \[pages, 64, 16\]"),
        (dense, {"page_table": (1, 1)}, "page_table is f16"),
        (dense, {"page_table": [[0], [1]]}, "one for each of q's 1 sequences"),
        (dense, {"lengths": [1, 1]}, "lengths has shape"),
        (dense, {"value_size": 17}, "value_size is 17; expected 1 to 16"),
        (dense, {"scale": -1.0}, "expected a positive"),
        (sparse, {"q": (2, 16)}, r"expected \[tokens, heads, width\]"),
        (sparse, {"keys": (2, 64, 16)}, r"expected \[rows, 16\] without a page_table"),
        (sparse, {"indices": [[0], [1]]}, r"expected i32 \[1, "),
        (sparse, {"keys": (2, 64, 16), "page_table": [[0], [1]]}, "a divisor of q's 1 tokens"),
    ],
)
def test_a_wrong_argument_is_named(op, changes: dict[str, object], words: str) -> None:
    with pytest.raises(ValueError, match=words):
        op(**{name: as_argument(value) for name, value in changes.items()})


@needs_gpu
def test_one_graph_serves_every_length() -> None:
    q, cache = randn16(1, 1, 128, 576), randn16(64, 64, 576)
    on_gpu, lengths = (q.cuda(), cache.cuda(), i32([list(range(64))])), i32([0])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = upwarp.mla(*on_gpu, lengths)
    for length in (4096, 3, 4000, 150):
        lengths[0] = length
        graph.replay()
        keys = cache.flatten(0, 1)[:length].double()
        expected = (q.double() @ keys.T / 24).softmax(-1) @ keys[:, :512]
        torch.testing.assert_close(exact(out), expected, rtol=2e-3, atol=2e-3)
