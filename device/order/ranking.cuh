// A block puts its entries in order with one counting sort. Their range is cut into coarse bins, and each of
// those into as many fine bins as it has entries. Where keys are spread smoothly, however unevenly, a fine
// bin then holds about one, and an entry's rank follows from a look at the few that share its bin.
#pragma once

#include "device/order/crossing.cuh"
#include "device/order/range.cuh"

// In shared memory.
template <typename K> struct ranking_room {
    entry<K> *grouped; // one for each entry
    unsigned *fine;    // one for each entry, and one more
    unsigned *coarse;  // BINS_PER_THREAD for each thread
};

// An entry's place in the range, as a fraction in 32 bits. Where the keys need fewer, its position fills the
// rest, and so spreads out ties. Positions are less than `length`.
template <typename K> DEVICE unsigned fraction_of(entry<K> e, key_range<K> range, unsigned length) {
    key_word<K> distance = key_of<K>(e) - range.lowest;
    if (sizeof(K) == 8 && range.bits > 32) return distance >> (range.bits - 32);
    return __funnelshift_lc(position_of(e) << __clz(length), distance, 32 - range.bits);
}

// A coarse bin's count goes in the low half of its word, and the total of those before it in the high half.
DEVICE void start_coarse_bins(unsigned *coarse) {
    uint2 mine = ((uint2 *)coarse)[threadIdx.x];
    unsigned before = block_prefix_sum(mine.x + mine.y).before;
    ((uint2 *)coarse)[threadIdx.x] = {before << 16 | mine.x, (before + mine.x) << 16 | mine.y};
}

// Replaces each count by the total of those before it, and returns the largest of this thread's.
DEVICE unsigned start_fine_bins(unsigned *bins, unsigned count) {
    unsigned each = count >> (__ffs(blockDim.x) - 1), total = 0, largest = 0;
    each = (each + 1) | 1; // odd, so that lanes meet in no bank
    unsigned first = threadIdx.x * each, end = min(first + each, count);
#pragma unroll 4
    for (unsigned i = first; i < end; i++) total += bins[i], largest = max(largest, bins[i]);
    unsigned before = block_prefix_sum(total).before;
#pragma unroll 4
    for (unsigned i = first; i < end; i++) {
        unsigned in_bin = bins[i];
        bins[i] = before;
        before += in_bin;
    }
    return largest;
}

template <typename E> DEVICE unsigned count_lesser(const E *entries, unsigned first, unsigned end, E than) {
    unsigned lesser = 0;
#pragma unroll 1
    for (unsigned i = first; i < end; i++) lesser += entries[i] < than;
    return lesser;
}

// Calls emit(rank, entry) for each of the block's `count` entries. Entries that cluster would crowd a bin and
// take quadratic time: then it calls nothing, and returns false. The block's size is a power of two.
template <typename K, typename Each, typename Emit>
DEVICE bool rank_by_bins(Each each, unsigned count, unsigned length, ranking_room<K> room, Emit emit) {
    constexpr unsigned CROWDED = 48;
    ((uint2 *)room.coarse)[threadIdx.x] = {};
#pragma unroll 1
    for (unsigned i = threadIdx.x; i <= count; i += blockDim.x) room.fine[i] = 0;
    key_range<K> range = range_of<K>(each);
    int bits = bits_of_bins();
    each([&](entry<K> e) { atomicAdd(&room.coarse[fraction_of(e, range, length) >> (32 - bits)], 1); });
    __syncthreads();
    start_coarse_bins(room.coarse);
    __syncthreads();

    auto bin_of = [&](entry<K> e) {
        unsigned fraction = fraction_of(e, range, length), word = room.coarse[fraction >> (32 - bits)];
        return room.fine + 1 + (word >> 16) + __umulhi(fraction << bits, word & 0xffff);
    };
    each([&](entry<K> e) { atomicAdd(bin_of(e), 1); });
    __syncthreads();
    if (__syncthreads_or(start_fine_bins(room.fine + 1, count) > CROWDED)) return false;
    each([&](entry<K> e) { room.grouped[atomicAdd(bin_of(e), 1)] = e; });
    __syncthreads(); // each bin now holds its end
    each_of(room.grouped, count)([&](entry<K> e) {
        const unsigned *bin = bin_of(e);
        emit(bin[-1] + count_lesser(room.grouped, bin[-1], bin[0], e), e);
    });
    return true;
}

// The memory that rank_entries needs from `entries` on.
static __host__ __device__ constexpr size_t bytes_to_rank(size_t count, size_t entry_bytes) {
    return count * (2 * entry_bytes + sizeof(unsigned)) + entry_bytes;
}

constexpr unsigned FEW_ENTRIES = 128;

// A team of lanes compares an entry with all the others.
template <typename E, typename Emit> DEVICE void rank_few(const E *entries, unsigned count, Emit emit) {
    int team_bits = min(__ffs(blockDim.x) - 1 - bits_in(count - 1), 3);
    unsigned number = threadIdx.x >> team_bits, member = threadIdx.x - (number << team_bits), rank = 0;
    if (threadIdx.x / WARP * WARP >> team_bits >= count) return;
    E mine = entries[min(number, count - 1)];
    unsigned first = member * count >> team_bits, end = (member + 1) * count >> team_bits;
#pragma unroll 4
    for (unsigned i = first; i < end; i++) rank += entries[i] < mine;
    rank = warp_reduce<plus<unsigned>>(rank, 1 << team_bits);
    if (number < count && member == 0) emit(rank, mine);
}

// Ranks entries in shared memory, after a barrier, in a block of at least FEW_ENTRIES threads. It never gives
// up: a network does not mind clusters.
template <typename K, typename Emit>
DEVICE void rank_entries(entry<K> *entries, unsigned count, unsigned length, unsigned *coarse, Emit emit) {
    if (count <= FEW_ENTRIES) return rank_few(entries, count, emit);
    ranking_room<K> room = {entries + count, (unsigned *)(entries + 2 * count), coarse};
    if (rank_by_bins(each_of(entries, count), count, length, room, emit)) return;

    unsigned padded = 1 << bits_in(count - 1);
    for (unsigned i = count + threadIdx.x; i < padded; i += blockDim.x) entries[i] = no_entry<K>();
    block_bitonic_sort(entries, padded, padded);
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) emit(i, entries[i]);
}
