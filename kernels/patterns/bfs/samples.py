import torch
from sampling import Drawn, Sample

VERTICES, EDGES = 8, 15


def bfs(offsets, columns, sources=None, *, source=0):
    n = offsets.shape[0] - 1
    vertices, edges = (torch.arange(count, device=offsets.device) for count in (n, columns.shape[0]))
    leaves = (offsets[:-1, None] <= edges) & (edges < offsets[1:, None])
    adjacency = leaves.double() @ (columns[:, None] == vertices).double()
    reached = vertices == (source if sources is None else sources[:, None])
    levels = reached.int() - 1
    for level in range(1, VERTICES):
        reached = reached.double() @ adjacency > 0
        levels = levels.masked_fill(reached & (levels < 0), level)
    return levels


def below(limit):
    return lambda x: (1000 * x).int() % limit


GRAPH = [
    Drawn((VERTICES + 1,), lambda x: below(EDGES + 1)(x).sort().values),
    Drawn((EDGES,), below(VERTICES)),
]
SAMPLES = [
    Sample("bfs", bfs, GRAPH, {"source": 2}),
    Sample("bfs", bfs, [*GRAPH, Drawn((3,), below(VERTICES))], {}),
]
