#include "winograd.h"

#include "product.h"

int64_t uw_winograd_tiles(const convolution *c) {
    return c->out.shape[IMAGE] * pieces_of(c->out.shape[ROW], 2) * pieces_of(c->out.shape[COLUMN], 2);
}

static winograd_grid grid_of(const convolution *c, int64_t columns, int64_t terms, int64_t parts) {
    winograd_grid g = {pieces_of(c->out.shape[CHANNEL], WINOGRAD_FILTERS),
                       pieces_of(columns, WINOGRAD_COLUMNS), parts,
                       .steps = pieces_of(terms, parts * WINOGRAD_STEP)};
    g.blocks = c->out.shape[GROUP] * g.down * g.across * parts;
    return g;
}

/* In steps. An SM holds one block, so nothing hides its start and its end. */
static int64_t duration_of(const uw_gpu *gpu, winograd_grid g) {
    enum { START_AND_END = 3 };
    return pieces_of(g.blocks, gpu->sms) * (g.steps + START_AND_END);
}

winograd_grid uw_winograd_for_outputs(const convolution *c) {
    return grid_of(c, uw_winograd_tiles(c), c->in.shape[CHANNEL], 1);
}

winograd_grid uw_winograd_for_weights(const uw_gpu *gpu, const convolution *c) {
    enum { MOST_BLOCKS_PER_SM = 4 };
    winograd_grid best = grid_of(c, c->in.shape[CHANNEL], uw_winograd_tiles(c), 1);
    int64_t most_parts = MOST_BLOCKS_PER_SM * gpu->sms / best.blocks;
    for (int64_t parts = 2; parts <= most_parts; parts++) {
        winograd_grid g = grid_of(c, c->in.shape[CHANNEL], uw_winograd_tiles(c), parts);
        if (duration_of(gpu, g) < duration_of(gpu, best)) best = g;
    }
    return best;
}

static const char *objection_to_shape(const convolution *c) {
    bool is_plain =
        c->down.stride == 1 && c->across.stride == 1 && c->down.dilation == 1 && c->across.dilation == 1;
    if (!is_plain || c->weight.shape[TAP_ROW] != 3 || c->weight.shape[TAP_COLUMN] != 3)
        return "it takes 3x3 filters, with no stride or dilation";
    return uw_winograd_tiles(c) > INT32_MAX / 4 ? "it counts tiles in 32 bits" : uw_too_big_to_gather(c);
}

/* The transforms add terms that later cancel, and leave their rounding errors behind. Those are lost among
 * the errors of a long sum, but not of a short one. */
enum { FEWEST_TERMS = 16 };

const char *uw_objection_to_winograd(const convolution *c) {
    return c->in.shape[CHANNEL] < FEWEST_TERMS ? "it is accurate only for 16 channels or more"
                                               : objection_to_shape(c);
}

const char *uw_objection_to_weights_by_winograd(const convolution *c) {
    const int64_t *in = c->in.shape, *out = c->out.shape;
    int64_t rows = (in[ROW] < out[ROW] ? in[ROW] : out[ROW]) - 1;
    int64_t columns = (in[COLUMN] < out[COLUMN] ? in[COLUMN] : out[COLUMN]) - 1;
    bool is_short = rows < 1 || columns < 1 || in[IMAGE] * rows * columns < FEWEST_TERMS;
    return is_short ? "it is accurate only where each tap meets 16 pixels or more" : objection_to_shape(c);
}

bool uw_suits_winograd(const uw_gpu *gpu, const convolution *c, winograd_grid grid) {
    /* In the time of a step, the implicit GEMM does this many products on each SM, and it starts in two. */
    enum { PRODUCTS = 240000, START = 3, FEWEST_FILTERS = 32 };
    int64_t filters = c->out.shape[GROUP] * pieces_of(c->out.shape[CHANNEL], FEWEST_FILTERS) * FEWEST_FILTERS;
    double products = (double)filters * (double)pixels_of(&c->out) * (double)depth_of(c);
    return (double)(duration_of(gpu, grid) - START) < products / PRODUCTS / gpu->sms;
}
