#include "latent.h"

#include "core/op.h"

#include <inttypes.h>
#include <math.h>

static uw_status check_keys(const char *name, const uw_tensor *keys, const uw_tensor *table, int64_t width) {
    bool fits = table->dtype ? keys->rank == 3 && keys->shape[1] == UW_LATENT_PAGE : keys->rank == 2;
    if (!fits || keys->shape[keys->rank - 1] != width)
        return uw_invalid("%s has shape %s; expected [%s, %" PRId64 "] %s page_table", name,
                          uw_shape_words(keys).text, table->dtype ? "pages, 64" : "rows", width,
                          table->dtype ? "with a" : "without a");
    if (uw_count(keys) / width > MOST_COUNTED)
        return uw_invalid("%s has shape %s; expected at most 2^30 rows", name, uw_shape_words(keys).text);
    if (table->dtype &&
        (table->dtype != UW_I32 || table->rank != 2 || table->shape[1] > MOST_COUNTED / UW_LATENT_PAGE))
        return uw_invalid("page_table is %s with shape %s; expected i32 [sequences, up to 2^24 pages]",
                          uw_dtype_name(table->dtype), uw_shape_words(table).text);
    return UW_OK;
}

uw_status uw_infer_latent(const uw_op *op, uw_tensor *tensors, const double *options, int table) {
    uw_tensor out = tensors[Q];
    int64_t width = out.shape[out.rank - 1];
    if (width == 0 || width > UW_LATENT_MOST_WIDTH || uw_count(&out) / width > MOST_COUNTED)
        return uw_invalid("q has shape %s; expected at most 2^30 rows, with a width from 1 to %d",
                          uw_shape_words(&out).text, UW_LATENT_MOST_WIDTH);
    double most_values = fmin((double)width, UW_LATENT_MOST_VALUES);
    if (options[VALUE_SIZE] < 1 || options[VALUE_SIZE] > most_values)
        return uw_invalid("value_size is %g; expected 1 to %g", options[VALUE_SIZE], most_values);
    float scale = (float)options[SCORE_SCALE];
    if (scale <= 0 || isinf(scale))
        return uw_invalid("scale is %g; expected a positive, finite f32", options[SCORE_SCALE]);
    UW_TRY(uw_check_same_dtype(op, tensors, CACHE, Q));
    UW_TRY(check_keys(op->tensors[CACHE].name, &tensors[CACHE], &tensors[table], width));

    out.shape[out.rank - 1] = (int64_t)options[VALUE_SIZE];
    tensors[OUT] = uw_dense(NULL, out.dtype, out.rank, out.shape);
    tensors[LSE] = uw_dense(NULL, UW_F32, out.rank - 1, out.shape);
    return UW_OK;
}

void uw_arrange_latent(uw_job *job, uw_tensor *views) {
    for (int t = 0; t < LATENT_TENSORS; t++) job->tensors[t] = views[t];
    /* TMA stores whole chunks, so it would write into the gaps between such rows. This asks for a copy. */
    if (views[OUT].shape[views[OUT].rank - 1] % 8 && uw_has_layout(&views[OUT], UW_ROWS | UW_ALIGNED))
        job->tensors[OUT].data = NULL;
}

/* More warps share a row while the GPU has room for them, and each has keys enough to load at once. */
slot_sharing uw_share_slots(const uw_job *job, const latent *p) {
    int width = p->width <= NARROW_KEYS   ? NARROW_KEYS
                : p->width <= MIDDLE_KEYS ? MIDDLE_KEYS
                                          : UW_LATENT_MOST_WIDTH;
    int64_t rows = (int64_t)p->groups * p->rows, room = (int64_t)job->gpu.sms * RESIDENT_WARPS(width);
    int sharers = 1;
    while (sharers < MOST_SHARERS && 2 * rows * sharers <= room && sharers * KEYS_AT_ONCE(width) < p->slots)
        sharers *= 2;
    return (slot_sharing){width, sharers};
}

/* `wgmma` is slow to start each tile of heads, and needs a copy of each tensor whose rows are off the 16-byte
 * boundaries. The costs are in microseconds on an H100. */
const uw_rung *uw_choose_latent(const uw_job *job, const uw_rung *shared_slots, const uw_rung *wgmma) {
    const double BATCH_OF_KEYS = 2.6, START = 3, TILE = 5, COPY = 3.5, COPIED_VALUE = 1.5e-6;
    latent p = uw_latent_of(job);
    slot_sharing s = uw_share_slots(job, &p);
    double groups_per_sm = (double)p.groups / job->gpu.sms;
    double waves = ceil(groups_per_sm * p.rows * s.sharers / RESIDENT_WARPS(s.width));
    double walking = BATCH_OF_KEYS * waves * ceil((double)p.slots / (s.sharers * KEYS_AT_ONCE(s.width)));
    double starting = START + TILE * ceil(groups_per_sm * ceil((double)p.rows / TILE_ROWS));
    for (int t = OUT; t <= CACHE; t++)
        if (t != LSE && !uw_has_layout(&job->tensors[t], wgmma->layouts[t]))
            starting += COPY + COPIED_VALUE * (double)uw_count(&job->tensors[t]);
    return walking > starting && uw_applies(wgmma, job) ? wgmma : shared_slots;
}

latent uw_latent_of(const uw_job *job) {
    const uw_tensor *t = job->tensors, *q = &t[Q];
    bool is_sparse = q->rank == 3;
    const uw_tensor *table = &t[is_sparse ? SPARSE_TABLE : MLA_TABLE];
    uw_rows keys = uw_rows_of(&t[CACHE]);
    double scale = job->options[SCORE_SCALE];
    latent p = {.out = t[OUT].data,
                .lse = t[LSE].data,
                .q = q->data,
                .keys = t[CACHE].data,
                .out_pitch = uw_rows_of(&t[OUT]).pitch,
                .q_pitch = uw_rows_of(q).pitch,
                .key_pitch = keys.pitch,
                .groups = (int)q->shape[0],
                .rows = (int)(is_sparse ? q->shape[1] : q->shape[1] * q->shape[2]),
                .heads = (int)q->shape[q->rank - 2],
                .positions = (int)keys.count,
                .key_rows = (int)keys.count,
                .width = (int)q->shape[q->rank - 1],
                .value_size = (int)job->options[VALUE_SIZE],
                .bad_data = job->bad_data};
    p.scale = (float)(isnan(scale) ? 1 / sqrt(p.width) : scale);
    if (table->dtype) {
        p.page_table = table->data, p.table_pitch = table->strides[0];
        p.positions = (int)table->shape[1] * UW_LATENT_PAGE;
        p.groups_per_sequence = p.groups ? (int)(p.groups / table->shape[0]) : 1;
    }
    if (is_sparse)
        p.indices = t[INDICES].data, p.index_pitch = t[INDICES].strides[0],
        p.slots = (int)t[INDICES].shape[1];
    else
        p.lengths = t[LENGTHS].data, p.slots = p.positions;
    return p;
}
