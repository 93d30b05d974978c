/* What mla and sparse_attention share on the host: the order of their tensors, and one form for both. */
#pragma once

#include "core/rung.h"

#include <upwarp/latent.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { TILE_ROWS = 64 }; /* heads that `wgmma` multiplies at once */

enum { OUT, LSE, Q, CACHE, LATENT_TENSORS = 6 };
enum { MLA_TABLE = CACHE + 1, LENGTHS };
enum { INDICES = CACHE + 1, SPARSE_TABLE };
enum { VALUE_SIZE, SCORE_SCALE };

/* Kernels count rows and slots in 32 bits, and round them up to whole tiles. */
enum { MOST_COUNTED = 1 << 30 };

/* A group is the rows of q that read one list of slots: all heads of a sequence's queries in mla, and of one
 * token in sparse_attention. */
typedef struct {
    void *out;
    float *lse; /* or NULL */
    const uint16_t *q, *keys;
    const int *page_table, *lengths, *indices; /* NULL where there are none */
    int64_t out_pitch, q_pitch, key_pitch, table_pitch, index_pitch;
    int groups, rows, heads, groups_per_sequence;
    int slots, positions, key_rows; /* how many there can be in a list, in a sequence, and in `keys` */
    int width, value_size;
    float scale;
    unsigned *bad_data;
} latent;

latent uw_latent_of(const uw_job *job);

/* How `shared_slots` takes a job: the width that it pads keys to, and the warps that share a row. */
enum { NARROW_KEYS = 64, MIDDLE_KEYS = 256, MOST_SHARERS = 8 };

#define KEYS_AT_ONCE(width) ((width) == NARROW_KEYS ? 8 : (width) == MIDDLE_KEYS ? 4 : 2)
#define RESIDENT_WARPS(width) ((width) == NARROW_KEYS ? 32 : 16) /* on an SM */

typedef struct {
    int width, sharers;
} slot_sharing;

slot_sharing uw_share_slots(const uw_job *job, const latent *p);

/* For `infer`: checks q, the options, and `keys` with its table, which may be absent. Describes the outputs.
 */
uw_status uw_infer_latent(const uw_op *op, uw_tensor *tensors, const double *options, int table);
void uw_arrange_latent(uw_job *job, uw_tensor *views);
const uw_rung *uw_choose_latent(const uw_job *job, const uw_rung *shared_slots, const uw_rung *wgmma);

void uw_attend_simply(const uw_job *job);
void uw_attend_in_shares(const uw_job *job);
void uw_attend_on_wgmma(const uw_job *job);
size_t uw_bytes_for_latent_parts(const uw_job *job);

#define LATENT_OPTIONS                                                                                       \
    {                                                                                                        \
        [VALUE_SIZE] = {"value_size", "how many of a key's first values serve as V, up to 512",              \
                        UW_OPTION_INTEGER, UW_LATENT_MOST_VALUES},                                           \
        [SCORE_SCALE] = {                                                                                    \
            "scale",                                                                                         \
            "positive; multiplies the scores; 1 / sqrt(width) if unset",                                     \
            UW_OPTION_REAL,                                                                                  \
            NAN                                                                                              \
        }                                                                                                    \
    }

#define LATENT_LAYOUTS(aligned)                                                                              \
    { UW_ROWS | (aligned), UW_DENSE, UW_ROWS | (aligned), UW_ROWS | (aligned), UW_ROWS, UW_ROWS }

#ifdef __cplusplus
}
#endif
