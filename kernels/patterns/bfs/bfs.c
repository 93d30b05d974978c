#include "bfs.h"

#include "core/op.h"

#include <inttypes.h>

extern const uw_rung uw_bfs_push, uw_bfs_pull, uw_bfs_edges, uw_bfs_frontier, uw_bfs_privatised,
    uw_bfs_balanced, uw_bfs_direction_optimising, uw_bfs_block_local;

static const uw_rung *const rungs[] = {&uw_bfs_push,
                                       &uw_bfs_pull,
                                       &uw_bfs_edges,
                                       &uw_bfs_frontier,
                                       &uw_bfs_privatised,
                                       &uw_bfs_balanced,
                                       &uw_bfs_direction_optimising,
                                       &uw_bfs_block_local};

extern const uw_op_definition uw_bfs_op;

static const char *name_of(int tensor) { return uw_bfs_op.about.tensors[tensor].name; }

static bool is_given(const uw_tensor *tensor) { return tensor->dtype != UW_NO_DTYPE; }

static uw_status check_vectors(const uw_tensor *tensors) {
    for (int t = OFFSETS; t <= SOURCES; t++) {
        if (!is_given(&tensors[t])) continue;
        uw_dtype due = t == OFFSETS || t == IN_OFFSETS ? tensors[OFFSETS].dtype : UW_I32;
        if (tensors[t].dtype != due)
            return uw_invalid("%s is %s; expected %s", name_of(t), uw_dtype_name(tensors[t].dtype),
                              uw_dtype_name(due));
        if (tensors[t].rank != 1)
            return uw_invalid("%s has shape %s; expected a vector", name_of(t),
                              uw_shape_words(&tensors[t]).text);
    }
    return UW_OK;
}

static uw_status check_incoming_edges(const uw_tensor *tensors) {
    for (int t = IN_OFFSETS; t <= IN_COLUMNS; t++) {
        int like = t == IN_OFFSETS ? OFFSETS : COLUMNS;
        if (!is_given(&tensors[t]))
            return uw_invalid("%s is absent; expected both in_offsets and in_columns, or neither",
                              name_of(t));
        if (tensors[t].shape[0] != tensors[like].shape[0])
            return uw_invalid("%s has %" PRId64 " elements; expected %" PRId64 ", like %s", name_of(t),
                              tensors[t].shape[0], tensors[like].shape[0], name_of(like));
    }
    return UW_OK;
}

static uw_status infer(uw_tensor *tensors, const double *options) {
    UW_TRY(check_vectors(tensors));
    int64_t n = tensors[OFFSETS].shape[0] - 1, edges = tensors[COLUMNS].shape[0];
    if (n < 0 || n > INT32_MAX)
        return uw_invalid("offsets has %" PRId64 " elements; expected one more than the vertices, 1 to 2^31",
                          n + 1);
    if (tensors[OFFSETS].dtype == UW_I32 && edges > INT32_MAX)
        return uw_invalid("offsets is i32; expected i64, since columns has %" PRId64 " elements", edges);
    if (is_given(&tensors[IN_OFFSETS]) || is_given(&tensors[IN_COLUMNS]))
        UW_TRY(check_incoming_edges(tensors));
    if (is_given(&tensors[SOURCES])) {
        tensors[LEVELS] = uw_matrix(NULL, UW_I32, tensors[SOURCES].shape[0], n);
        return UW_OK;
    }
    if (n > 0 && (options[SOURCE] < 0 || options[SOURCE] >= (double)n))
        return uw_invalid("source is %.0f; expected a vertex, 0 to %" PRId64, options[SOURCE], n - 1);
    tensors[LEVELS] = uw_vector(NULL, UW_I32, n);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    job->tensors[LEVELS] = uw_fold(&views[LEVELS], 2, (int[]){views[LEVELS].rank - 1, 1});
    for (int t = OFFSETS; t <= SOURCES; t++) job->tensors[t] = views[t];
}

static const uw_rung *choose(const uw_job *job) {
    return uw_applies(&uw_bfs_block_local, job) ? &uw_bfs_block_local : &uw_bfs_privatised;
}

const uw_op_definition uw_bfs_op = {
    .about =
        {.name = "bfs",
         .family = "patterns",
         .doc = "each vertex's distance from a source, by breadth-first search",
         .dtypes = 1 << UW_I32 | 1 << UW_I64,
         .output_count = 1,
         .tensor_count = 6,
         .tensors = {[LEVELS] = {"levels", "i32: the fewest edges from the source to each vertex, or -1"},
                     [OFFSETS] = {"offsets", "where each vertex's edges begin, and then where the last end"},
                     [COLUMNS] = {"columns", "i32: the vertex that each edge leads to",
                                  .has_own_dtype = true},
                     [IN_OFFSETS] = {"in_offsets",
                                     "the offsets of the reversed graph, which speeds up large levels",
                                     .optional = true},
                     [IN_COLUMNS] = {"in_columns", "i32: the columns of the reversed graph", .optional = true,
                                     .has_own_dtype = true},
                     [SOURCES] = {"sources",
                                  "i32: in place of `source`; each is searched from, and has a row of levels",
                                  .optional = true, .has_own_dtype = true}},
         .option_count = 2,
         .options = {[SOURCE] = {"source", "the vertex to start from", UW_OPTION_INTEGER, 0},
                     [SYMMETRIC] = {"symmetric",
                                    "a promise that every edge has its reverse, which speeds up large levels",
                                    UW_OPTION_FLAG, 0}},
         .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

static uw_status search(uw_context *ctx, uw_tensor levels, const uw_graph *graph, uw_tensor sources,
                        int64_t source) {
    uw_tensor tensors[] = {levels, graph->offsets, graph->columns, graph->in_offsets, graph->in_columns,
                           sources};
    return uw_call(ctx, &uw_bfs_op.about, tensors, (double[]){(double)source, graph->symmetric});
}

uw_status uw_bfs(uw_context *ctx, uw_tensor levels, uw_graph graph, int64_t source) {
    return search(ctx, levels, &graph, (uw_tensor){0}, source);
}

uw_status uw_bfs_each(uw_context *ctx, uw_tensor levels, uw_graph graph, uw_tensor sources) {
    return search(ctx, levels, &graph, sources, 0);
}
