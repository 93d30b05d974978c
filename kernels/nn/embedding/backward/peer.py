from typing import Any

import torch
from torch import Tensor


def better_inputs(indices: Tensor, num_embeddings: int) -> dict[str, Tensor]:
    """Zipf's law, as in the scoreboard's cases."""
    uniform = torch.rand(indices.shape, dtype=torch.float64, device=indices.device)
    return {"indices": ((num_embeddings + 1) ** uniform).long() - 1}


def peer(dy: Tensor, indices: Tensor, num_embeddings: int, padding_idx: int | None) -> Any:
    padding = -1 if padding_idx is None else padding_idx % num_embeddings
    return torch.ops.aten.embedding_dense_backward(dy, indices, num_embeddings, padding, False)
