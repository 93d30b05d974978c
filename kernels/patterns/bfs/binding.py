from upwarp._binding import Array, Shapes, Tensor, call, shapes_of


def bfs(
    offsets: Array,
    columns: Array,
    sources: Array | None = None,
    *,
    source: int = 0,
    symmetric: bool = False,
    in_offsets: Array | None = None,
    in_columns: Array | None = None,
    rung: str | None = None,
) -> Array:
    """Each vertex's int32 distance from `source` in a directed graph, or -1 if there is no path.

    The graph is a CSR matrix's `crow_indices()`, int32 or int64, and its `col_indices()` as int32. With an
    int32 vector of `sources`, the result has a row for each. Large levels cost far less if the graph is
    `symmetric`, or if `in_offsets` and `in_columns` give its transpose; neither is checked. `upwarp.check()`
    reports bad indices.
    """
    return call("bfs", offsets, columns, in_offsets, in_columns, sources, source, symmetric, rung)


@shapes_of("bfs")
def _shapes(
    offsets: Tensor,
    columns: Tensor,
    in_offsets: object,
    in_columns: object,
    sources: Tensor | None,
    **_: object,
) -> Shapes:
    vertices = offsets.shape[0] - 1
    return [(vertices,) if sources is None else (sources.shape[0], vertices)]
