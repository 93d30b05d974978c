// A call as its kernels see it. Every length, start and page number is read through this file, which replaces
// one that is out of range, so no rung can stray.
#pragma once

#include "tensors.h"

#include "device/chunk.cuh"
#include "device/rung.cuh"
#include "device/strided.cuh"

// Rows of 16-bit floats. The outer axis is tokens or pages, and only a cache has slots.
struct strided_rows {
    uint16_t *data;
    int64_t outer_stride, head_stride, slot_stride;
};

template <typename T> DEVICE T *row_of(const strided_rows &rows, int outer, int head, int slot = 0) {
    return (T *)rows.data + outer * rows.outer_stride + head * rows.head_stride + slot * rows.slot_stride;
}

struct paged_batch {
    strided_rows out, q, k_cache, v_cache;
    float *lse; // or null
    const int *page_table, *lengths, *query_starts;
    int64_t table_pitch;
    int sequences, tokens, kv_heads, group, head_dim; // `group` query heads share each head of the cache
    divisor by_group;
    int pages, page_shift, most_keys;
    float scale;
    unsigned *bad_data;
};

// Appends the job's k and v, if it has them, and describes the batch with those in its cache.
paged_batch uw_append_to_pages(const uw_job *job);

// K_CACHE or V_CACHE, or its new value if the job has one.
static inline const uw_tensor *cache_in_use(const uw_job *job, int which) {
    const uw_tensor *updated = &job->tensors[which - K_CACHE + NEW_K_CACHE];
    return uw_has_elements(updated) ? updated : &job->tensors[which];
}

#define PAGED_LAYOUTS                                                                                        \
    {                                                                                                        \
        UW_STRIDED | UW_ALIGNED, UW_DENSE, UW_STRIDED, UW_STRIDED, UW_STRIDED, UW_STRIDED, UW_STRIDED,       \
            UW_ROWS, UW_DENSE, UW_DENSE                                                                      \
    }

// Only such rows start on 16-byte boundaries. Others are read a value at a time.
DEVICE bool has_whole_chunks(const paged_batch &b) { return b.head_dim % PER_CHUNK<uint16_t> == 0; }

// The eight values of a row from `column`, with zeros past head_dim.
DEVICE chunk load_by_value(const paged_batch &b, const uint16_t *row, int column) {
    chunk_of<uint16_t> values = {};
#pragma unroll
    for (int i = 0, left = b.head_dim - column; i < PER_CHUNK<uint16_t>; i++)
        if (i < left) values.at[i] = (row + column)[i];
    return values.whole;
}

struct paged_sequence {
    int number, first_token, tokens, keys;
    unsigned fault; // 0, or the uw_bad_data that left it without tokens or keys
};

DEVICE paged_sequence read_sequence(const paged_batch &b, int number) {
    int keys = b.lengths[number], first = number, end = number + 1;
    if (b.query_starts) first = b.query_starts[number], end = b.query_starts[number + 1];
    if (first < 0 || end < first || end > b.tokens) return {number, 0, 0, 0, UW_BAD_OFFSETS};
    if (keys < 0 || keys > b.most_keys) return {number, first, end - first, 0, UW_BAD_INDEX};
    return {number, first, end - first, keys};
}

DEVICE void report_fault(const paged_batch &b, unsigned fault) {
    if (fault) report_bad_data(b.bad_data, (uw_bad_data)fault);
}

// A sequence's tokens are its last, so the last of them sees every key. The result may be negative.
DEVICE int keys_seen_by(paged_sequence s, int token_in_sequence) {
    return s.keys - (s.tokens - 1 - token_in_sequence);
}

// The sequence that holds a token, found by bisection. It has no tokens if there is none.
DEVICE paged_sequence sequence_of_token(const paged_batch &b, int token) {
    if (b.sequences == 0) return {};
    int low = b.query_starts ? 0 : token;
    for (int high = b.query_starts ? b.sequences : low; high - low > 1;) {
        int middle = (low + high) / 2;
        (b.query_starts[middle] <= token ? low : high) = middle;
    }
    paged_sequence s = read_sequence(b, low);
    report_fault(b, s.fault);
    return token >= s.first_token && token < s.first_token + s.tokens ? s : paged_sequence{};
}

DEVICE int listed_page(const paged_batch &b, int sequence_number, int key) {
    return b.page_table[sequence_number * b.table_pitch + (key >> b.page_shift)];
}

DEVICE bool is_page(const paged_batch &b, int page) { return (unsigned)page < (unsigned)b.pages; }

// Page 0 is read in place of one that does not exist.
DEVICE int checked_page(const paged_batch &b, int page) {
    if (is_page(b, page)) return page;
    report_bad_data(b.bad_data, UW_BAD_INDEX);
    return 0;
}

DEVICE int slot_of(const paged_batch &b, int key) { return key & ((1 << b.page_shift) - 1); }

constexpr int STEP = 16; // keys that a decoding warp takes at once

// A warp asks for a step's keys and values in L2, as far as they lie before `end` and in this page. The page
// may come from a table that is still being written, so nothing is reported.
DEVICE void prefetch_step(const paged_batch &b, int page, int kv_head, int first, int end) {
    strided_rows cache = threadIdx.x % 2 ? b.v_cache : b.k_cache;
    int rows = min(min(end - first, STEP), 1 << b.page_shift), row = threadIdx.x % WARP / 2;
    bool is_one_run = cache.slot_stride == b.head_dim;
    if (has_whole_chunks(b) && is_page(b, page) && row < rows && (row == 0 || !is_one_run))
        prefetch_run(row_of<uint16_t>(cache, page, kv_head, slot_of(b, first) + row),
                     (is_one_run ? rows : 1) * b.head_dim * 2);
}

DEVICE void store_lse(const paged_batch &b, int token, int head, float value) {
    if (b.lse) b.lse[token * b.kv_heads * b.group + head] = value;
}
