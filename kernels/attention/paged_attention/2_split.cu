// One sequence gave `simple` a few warps, and each read its keys afresh. Here the keys are shared out among
// all blocks (shares.cuh), and a tile of four query rows meets each key while it is in registers. A team of D
// / 8 lanes takes one key at a time, a chunk each, and keeps its own softmax until the parts are merged.
#include "shares.cuh"

#include "device/reduce.cuh"

constexpr int THREADS = 256, ROWS = 4, KEYS_AT_ONCE = 2, BLOCKS_PER_SM = 2;

template <typename T, int D>
DEVICE void attend_to_piece(const paged_batch &b, const sharing &shared, const piece &p) {
    constexpr int TEAM = D / 8, TEAMS = THREADS / TEAM;
    __shared__ __align__(16) float parts[TEAMS][ROWS][PART_FLOATS<D>];
    int team = threadIdx.x / TEAM, column = threadIdx.x % TEAM * 8, seen[ROWS];
    bool has_columns = column < b.head_dim;
    auto own_chunk = [&](const uint16_t *row) {
        return has_whole_chunks(b) ? *(const chunk *)(row + column) : load_by_value(b, row, column);
    };
    chunk q[ROWS];
    float top[ROWS], total[ROWS] = {}, sums[ROWS][8] = {};
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        query_row row = row_in(b, p.tile, r);
        q[r] = has_columns ? own_chunk(row_of<uint16_t>(b.q, row)) : chunk{};
        seen[r] = min(row.keys, p.end_key), top[r] = -FLT_MAX;
    }

    for (int first = p.first_key; first < p.end_key; first += TEAMS * KEYS_AT_ONCE) {
        chunk k[KEYS_AT_ONCE] = {}, v[KEYS_AT_ONCE] = {};
#pragma unroll
        for (int i = 0; i < KEYS_AT_ONCE; i++) {
            int key = first + i * TEAMS + team;
            if (key >= p.end_key || !has_columns) continue;
            int page = checked_page(b, listed_page(b, p.tile.of.number, key));
            k[i] = own_chunk(row_of<uint16_t>(b.k_cache, page, p.tile.kv_head, slot_of(b, key)));
            v[i] = own_chunk(row_of<uint16_t>(b.v_cache, page, p.tile.kv_head, slot_of(b, key)));
        }
#pragma unroll
        for (int i = 0; i < KEYS_AT_ONCE; i++) {
            floats<T> key = unpack<T>(k[i]), value = unpack<T>(v[i]);
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                floats<T> query = unpack<T>(q[r]);
                float score = 0;
#pragma unroll
                for (int c = 0; c < 8; c++) score += query.at[c] * key.at[c];
                score = warp_reduce<plus<float>>(score, TEAM) * b.scale;
                if (first + i * TEAMS + team >= seen[r]) continue;
                float new_top = fmaxf(top[r], score), fade = __expf(top[r] - new_top),
                      weight = __expf(score - new_top);
                top[r] = new_top, total[r] = total[r] * fade + weight;
#pragma unroll
                for (int c = 0; c < 8; c++) sums[r][c] = sums[r][c] * fade + weight * value.at[c];
            }
        }
    }

#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        float by = total[r] == 0 ? 0 : __fdividef(1, total[r]);
#pragma unroll
        for (int c = 0; c < 8; c++) parts[team][r][column + c] = sums[r][c] * by;
        if (column == 0) parts[team][r][D] = top[r] + __logf(total[r]);
    }
    finish_piece<T, D, ROWS, TEAMS>(b, shared, p, parts[0][0], ROWS * PART_FLOATS<D>);
}

template <typename T, int D>
static __global__ void __launch_bounds__(THREADS, 1) paged_attention_split(paged_batch b, sharing shared) {
    for_each_piece<ROWS>(b, shared.most_rows,
                         [&](const piece &p, bool) { attend_to_piece<T, D>(b, shared, p); });
}

template <typename T, int D> static void launch_split(const uw_job *job, const paged_batch &b) {
    if (int64_t blocks = blocks_to_share<ROWS>(job, b, BLOCKS_PER_SM))
        launch(job, paged_attention_split<T, D>, {blocks, THREADS}, b,
               {INT32_MAX, (float *)job->scratch, job->counters});
}

template <typename T> static void run(const uw_job *job) {
    paged_batch b = uw_append_to_pages(job);
    FOR_WIDTH(launch_split, T, job)(job, b);
}

RUNG(paged_attention_split) = {
    .name = "split",
    .idea = "equal shares of the keys for all blocks, merged by log-sum-exp",
    .architectures = UW_ANY_GPU,
    .layouts = PAGED_LAYOUTS,
    .scratch_bytes = bytes_of_shared_parts<ROWS>,
    .launch = EACH_HALF(run),
};
