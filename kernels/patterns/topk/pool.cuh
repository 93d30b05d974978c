// A block's candidates, in shared memory and in no order. An entry gets in if it is below the cutoff.
// Thinning keeps the k least, or if allowed a few more, and lowers the cutoff to match.
#pragma once

#include "device/order/cutoff.cuh"
#include "device/order/ranking.cuh"
#include "topk.cuh"

// Entries that a thread offers at once. Odd, so that threads that add them side by side meet in no bank.
template <typename K> constexpr int ITEMS = sizeof(K) == 8 ? 3 : 7;

constexpr int MOST_THREADS = 1024;

template <typename K> struct pool {
    entry<K> *entries, cutoff;
    unsigned *count, *bins;
};

// Where in a tile this thread's first item is. Its others follow, a warp's width apart.
template <typename K> DEVICE unsigned first_in_tile() {
    return threadIdx.x / WARP * (WARP * ITEMS<K>)+threadIdx.x % WARP;
}

// How far this thread's items of the tile at `first` are from `end`, or 0 if they are all past it.
template <typename K> DEVICE unsigned distance_to(unsigned end, unsigned first) {
    return end - min(first + first_in_tile<K>(), end);
}

template <typename K, typename Item>
DEVICE void load_items(Item (&items)[ITEMS<K>], const Item *from, unsigned first, unsigned end) {
    unsigned left = distance_to<K>(end, first);
    from += first + first_in_tile<K>();
#pragma unroll
    for (unsigned n = 0; n < ITEMS<K>; n++) items[n] = n * WARP < left ? from[n * WARP] : 0;
}

// Adds those that exist and are below the cutoff, with one atomic a warp. Returns where this thread's end.
template <typename K, int N, typename Exists>
DEVICE unsigned offer_if(const pool<K> &p, const entry<K> (&mine)[N], Exists exists) {
    bool gets_in[N];
    unsigned count = 0, place = 0;
#pragma unroll
    for (unsigned n = 0; n < N; n++) count += gets_in[n] = exists(n) & (mine[n] < p.cutoff);
    if (!__any_sync(ALL_LANES, count)) return 0;
    unsigned through = warp_scan<plus<unsigned>>(count);
    if (threadIdx.x % WARP == WARP - 1) place = atomicAdd(p.count, through);
    place = __shfl_sync(ALL_LANES, place, WARP - 1) + through - count;
#pragma unroll
    for (int n = 0; n < N; n++)
        if (gets_in[n]) p.entries[place++] = mine[n];
    return place;
}

template <typename K>
DEVICE unsigned offer(const pool<K> &p, const entry<K> (&mine)[ITEMS<K>], unsigned left) {
    return offer_if(p, mine, [&](unsigned n) { return n * WARP < left; });
}

// Follows a barrier, and ends with one. The survivors are offered again, and land on entries already read.
template <typename K> DEVICE void thin_out(pool<K> &p, unsigned k, unsigned most) {
    unsigned count = *p.count;
    if (count <= most) return;
    p.cutoff = cutoff_for<K>(each_of(p.entries, count), p.bins, k, most - k);
    if (threadIdx.x == 0) *p.count = 0;
#pragma unroll 1
    for (unsigned first = 0; first < count; first += blockDim.x * ITEMS<K>) {
        entry<K> mine[ITEMS<K>];
        load_items<K>(mine, p.entries, first, count);
        __syncthreads();
        offer(p, mine, distance_to<K>(count, first));
    }
    __syncthreads();
}

// Writes the k least. The pool must have been thinned to `most_to_rank`, and its positions be less than
// `length`.
template <typename K>
DEVICE void write_in_order(const pool<K> &p, const selection<K> &s, int64_t row, unsigned length) {
    rank_entries<K>(p.entries, *p.count, length, p.bins, [&](unsigned rank, entry<K> e) {
        if (rank < s.k) write_winner(s, row, rank, e);
    });
}

static inline size_t bin_bytes(int threads) { return threads * BINS_PER_THREAD * sizeof(unsigned); }

// Ranking works in the rest of the pool.
static inline unsigned most_to_rank(int64_t k, int64_t capacity) {
    return min(2 * k, (capacity - 1) * 2 / 5);
}
