// A router wants 8 of 256, and a sort orders the other 248 for nothing. Here a warp takes a row. Each lane
// sorts its eight entries with a network in registers. Then the lanes hold k rounds of a tournament, in which
// each offers its best, and lane r keeps the winner of round r. In a longer row the winners play on in the
// next stretch.
#include "device/order/range.cuh"
#include "topk.cuh"

constexpr int THREADS = 128, ITEMS = 8, STRETCH = WARP * ITEMS;

// The 19 comparisons of Batcher's odd-even merge sort. The loops unroll, so every index is a constant.
template <typename E> DEVICE void sort_in_registers(E (&mine)[ITEMS]) {
#pragma unroll
    for (int run = 1; run < ITEMS; run *= 2)
#pragma unroll
        for (int distance = ITEMS / 2; distance > 0; distance /= 2)
#pragma unroll
            for (int i = 0; i + distance < ITEMS; i++) {
                bool one_merge = i / (2 * run) == (i + distance) / (2 * run);
                if (distance <= run && one_merge && ((i & distance) == 0) == (distance == run))
                    put_in_order(mine[i], mine[i + distance]);
            }
}

// A lane's entries in order, and then one that never wins. Registers cannot be indexed by a variable.
template <typename E> using queues = E[ITEMS + 2][THREADS];

// Lane r gets the winner of round r, or `none` if there is no such round. `head` moves past this lane's wins.
template <int BITS, typename E> DEVICE E play_rounds(const E *&head, uint32_t rounds, E none) {
    E kept = none;
#pragma unroll 4
    for (uint32_t round = 0; round < rounds; round++) {
        E offer = *head, winner = least_in_warp<BITS>(offer);
        if (position_of(offer) == position_of(winner)) head += THREADS;
        if (threadIdx.x % WARP == round) kept = winner;
    }
    return kept;
}

// What lies past the end has a last key and a later position, so it never wins.
template <typename K>
DEVICE void load_stretch(K (&keys)[ITEMS], const selection<K> &s, int64_t row, uint32_t first) {
    const K *x = s.x + row * s.rows.pitch + first;
#pragma unroll
    for (int n = 0; n < ITEMS; n++)
        keys[n] = first + n * WARP < (uint32_t)s.rows.length ? x[n * WARP] : s.order.last;
}

// In a row of one stretch a position has 8 bits, and a word has room for 24 of the key. That takes a third of
// the instructions. It gives up if a winner is level with the next in those bits, and might differ in the
// rest.
template <typename K>
DEVICE bool select_by_words(const selection<K> &s, int64_t row, queues<uint32_t> &queue) {
    uint32_t lane = threadIdx.x % WARP, mine[ITEMS];
    K keys[ITEMS];
    load_stretch(keys, s, row, lane);
#pragma unroll
    for (int n = 0; n < ITEMS; n++)
        mine[n] = __byte_perm(ordered(s.order, keys[n]), lane + n * WARP, sizeof(K) == 2 ? 0x5104 : 0x3214);
    sort_in_registers(mine);
#pragma unroll
    for (int n = 0; n <= ITEMS; n++) queue[n][threadIdx.x] = n < ITEMS ? mine[n] : UINT32_MAX;
    const uint32_t *head = &queue[0][threadIdx.x];
    uint32_t kept = play_rounds<32>(head, s.k, UINT32_MAX);
    if constexpr (sizeof(K) > 2) {
        uint32_t runner_up = warp_min(*head), next = __shfl_down_sync(ALL_LANES, kept, 1);
        if (__any_sync(ALL_LANES, lane < s.k && (kept ^ (lane + 1 < s.k ? next : runner_up)) < STRETCH))
            return false;
    }
    if (lane < s.k) copy_winner(s, row, lane, kept % STRETCH);
    return true;
}

template <typename K>
DEVICE void select_by_entries(const selection<K> &s, int64_t row, queues<entry<K>> &queue) {
    uint32_t lane = threadIdx.x % WARP;
    entry<K> kept = no_entry<K>();
    queue[ITEMS + 1][threadIdx.x] = no_entry<K>();
    for (uint32_t start = 0; start < (uint32_t)s.rows.length; start += STRETCH) {
        K keys[ITEMS];
        entry<K> mine[ITEMS];
        load_stretch(keys, s, row, start + lane);
#pragma unroll
        for (int n = 0; n < ITEMS; n++) mine[n] = entry_of(s.order, keys[n], start + lane + n * WARP);
        sort_in_registers(mine);
        if (start > 0) {
#pragma unroll
            for (int n = 0; n < ITEMS; n++) put_in_order(mine[n], kept);
        }
#pragma unroll
        for (int n = 0; n <= ITEMS; n++) queue[n][threadIdx.x] = n < ITEMS ? mine[n] : kept;
        const entry<K> *head = &queue[0][threadIdx.x];
        kept = play_rounds<ENTRY_BITS<K>>(head, s.k, no_entry<K>());
    }
    if (lane < s.k) write_winner(s, row, lane, kept);
}

template <typename K>
__global__ void __launch_bounds__(THREADS, blocks_that_fit(THREADS, 4))
    topk_registers(selection<K> s, bool tries_words) {
    __shared__ queues<entry<K>> of_entries;
    int64_t row = thread_in_grid() / WARP;
    uint32_t line = threadIdx.x % WARP * (LINE_BYTES / sizeof(K));
    if (row < s.rows.count && line < s.rows.length) prefetch(s.x + row * s.rows.pitch + line);
    wait_for_earlier_kernels();
    if (row >= s.rows.count) return;
    if constexpr (sizeof(K) <= 4) {
        __shared__ queues<uint32_t> of_words;
        if (tries_words && select_by_words(s, row, of_words)) return;
    }
    select_by_entries(s, row, of_entries);
}

template <typename K> static void run(const uw_job *job) {
    selection<K> s = selection_of<K>(job);
    bool differ_at_the_top = sizeof(K) == 2 || is_for_floats(s.order); // integers are often small
    bool tries_words = differ_at_the_top && s.rows.length <= STRETCH;
    launch(job, topk_registers<K>, {ceil_div(s.rows.count, THREADS / WARP), THREADS}, s, tries_words);
}

static const char *objection(const uw_job *job) {
    return job->options[HOW_MANY] > WARP ? "a warp keeps at most 32" : too_long_for_entries(job);
}

RUNG(topk_registers) = {
    .name = "registers",
    .idea = "a warp a row: a network in each lane's registers, then a tournament",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_ROWS},
    .objection = objection,
    .launch = EACH_KEY(run),
};
