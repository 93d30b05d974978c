import gemm_shapes
import pytest
import report
import scoreboard

import results


@pytest.mark.parametrize("page", report.PAGES, ids=lambda page: page.name)
def test_the_figures_are_those_in_the_results(page):
    assert report.BLOCK.search(page.read_text())
    assert page.read_text() == report.refreshed(page)


@pytest.mark.parametrize(
    ("gpu", "name"),
    [("NVIDIA H100 80GB HBM3", "h100"), ("NVIDIA GeForce RTX 4070 Ti", "rtx4070ti"), ("Tesla T4", "t4")],
)
def test_results_are_named_after_the_card(gpu, name):
    assert scoreboard.card_name(gpu) == name


def test_the_peer_is_the_fastest_that_has_a_time(tmp_path):
    peers = [{"name": "CUB", "us": 9}, {"name": "cuDNN", "problem": "not built"}]
    measured = {"op": "add", "case": "f32 8", "rung": "auto", "us": 4, "floor_us": 1, "peers": peers}
    row = scoreboard.table_row(measured, {"PyTorch": 7, "torch.compile": 8}, "abc")
    assert (row["peer"], row["peer_us"]) == ("PyTorch", "7.00")
    results.write_rows(tmp_path / "card.tsv", ["GPU: card"], [row])
    assert results.read_rows(tmp_path / "card.tsv") == [row]


def test_forward_and_backward_are_summed_once_and_anew():
    def row(*values):
        return dict(zip(results.COLUMNS, values, strict=True))

    measured = [
        row("attention", "x", "auto", "1", "cuDNN", "2", "0.5", "abc"),
        row("attention", "y", "auto", "1", "cuDNN", "2", "0.5", "abc"),
        row("attention_backward", "x", "auto", "3", "PyTorch", "5", "1.25", "abc"),
        row("attention_backward", "x", "mma", "9", "PyTorch", "5", "1.25", "abc"),
    ]
    both = row("attention", "x forward+backward", "auto", "4.00", "cuDNN + PyTorch", "7.00", "1.75", "abc")
    assert scoreboard.with_both_directions([*measured, both | {"us": "8"}]) == [*measured, both]


def test_the_backward_pass_of_moe_is_repeated_under_its_name():
    values = ["moe_backward", "x", "auto", "3", "PyTorch", "5", "1.25", "abc"]
    measured = dict(zip(results.COLUMNS, values, strict=True))
    repeated = measured | {"op": "moe", "case": "x backward"}
    assert scoreboard.with_both_directions([measured, repeated | {"us": "8"}]) == [measured, repeated]


def test_random_gemm_shapes_are_half_aligned_with_every_transpose():
    shapes = gemm_shapes.draw_shapes(1)
    assert shapes == gemm_shapes.draw_shapes(1) != gemm_shapes.draw_shapes(2)
    assert sum(shape.is_aligned for shape in shapes) == 50
    assert len({(shape.is_aligned, shape.transposes) for shape in shapes}) == 8
    assert all(16 <= side <= 16384 for shape in shapes for side in shape.sides)
