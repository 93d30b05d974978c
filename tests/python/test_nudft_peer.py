"""The PyTorch version that nudft is timed against does the same job."""

import pytest
import torch

from kernels.science.nudft import peer, samples


@pytest.mark.parametrize("shape", [(4, 5), (3, 4, 6)])
def test_both_directions(shape: tuple[int, ...], monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(peer, "MOST_FACTORS", 24)
    torch.manual_seed(0)
    image, values, k = torch.randn(*shape, 2), torch.randn(9, 2), torch.rand(9, len(shape)) - 0.5
    planes, rows, columns = (None, *shape)[-3:]
    found = (
        peer.peer(image, k, "forward", None, None, None),
        peer.peer(values, k, "adjoint", planes, rows, columns),
    )
    expected = samples.nudft_forward(image, k), samples.nudft_adjoint(values, k, shape)
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-4)
