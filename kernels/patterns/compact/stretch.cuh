// A warp's stretch of x: how it reads the flags and the elements, and writes those that it keeps.
#pragma once

#include "compact.cuh"
#include "device/chunk.cuh"
#include "device/reduce.cuh"

constexpr int THREADS = 256;

// Narrow elements take more registers to unpack.
static constexpr int blocks_per_sm(int size) { return size == 2 ? 2 : size == 1 ? 3 : 4; }

// A thread's flags fill no more than one register.
static __host__ __device__ constexpr int chunks_per_thread(int size) { return size < 4 ? 2 * size : 8; }
static __host__ __device__ constexpr int stretch_of(int size) {
    return WARP * chunks_per_thread(size) * sizeof(chunk) / size;
}
static __host__ __device__ constexpr int tile_of(int size) { return THREADS / WARP * stretch_of(size); }

template <typename T> constexpr int CHUNKS = chunks_per_thread(sizeof(T));
template <typename T> constexpr int STEP = WARP *PER_CHUNK<T>; // from one of a thread's chunks to its next
template <typename T> constexpr int STRETCH = stretch_of(sizeof(T));

template <typename T> DEVICE int first_of_lane() { return threadIdx.x % WARP * PER_CHUNK<T>; }

// How much of the stretch at `start` exists. It may be negative.
template <typename T> DEVICE int length_of_stretch(const selection<T> &s, int64_t start) {
    return min(s.n - start, (int64_t)STRETCH<T>);
}

// A bit for each byte that is not zero.
DEVICE unsigned flags_in_word(uint32_t bytes) {
    uint32_t tops = (bytes | ((bytes & 0x7f7f7f7f) + 0x7f7f7f7f)) & 0x80808080;
    return tops * 0x00204081 >> 28; // the four products meet in the top four bits
}

// The flags of the N elements of a chunk, from an aligned place in the mask.
template <int N> DEVICE unsigned load_flags(const uint8_t *mask) {
    struct alignas(N) bytes {
        uint8_t at[N];
    };
    if constexpr (N < 4) {
        bytes loaded = *(const bytes *)mask;
        return (loaded.at[0] != 0) | (loaded.at[N - 1] != 0) << (N - 1);
    } else {
        struct alignas(N) words {
            uint32_t at[N / 4];
        } loaded = *(const words *)mask;
        unsigned flags = 0;
#pragma unroll
        for (int i = 0; i < N / 4; i++) flags |= flags_in_word(loaded.at[i]) << 4 * i;
        return flags;
    }
}

// Element by element: for the last tile, and for tensors that are not aligned.
template <typename T> DEVICE chunk load_slowly(const T *x, int left) {
    chunk_of<T> part = {};
#pragma unroll
    for (int i = 0; i < PER_CHUNK<T>; i++)
        if (i < left) part.at[i] = x[i];
    return part.whole;
}

// The warp appends what it keeps of 32 chunks to `kept`, and returns the new end.
template <typename T> DEVICE T *append_kept(T *kept, chunk packed, unsigned flags) {
    prefix<int> found = warp_prefix<plus<int>>(__popc(flags), 0);
    chunk_of<T> elements = {packed};
    T *next = kept + found.before;
#pragma unroll
    for (int i = 0; i < PER_CHUNK<T>; i++)
        if (flags >> i & 1) *next++ = elements.at[i];
    return kept + found.total;
}

// This lane's flags in the stretch at `start`.
template <typename T> DEVICE unsigned flags_in_stretch(const selection<T> &s, int64_t start) {
    constexpr int N = PER_CHUNK<T>;
    const uint8_t *mask = s.mask + start + first_of_lane<T>();
    int length = length_of_stretch(s, start);
    unsigned flags = 0;
    if (length == STRETCH<T> && (uintptr_t)s.mask % N == 0) {
#pragma unroll
        for (int i = 0; i < CHUNKS<T>; i++) flags |= load_flags<N>(mask + i * STEP<T>) << i * N;
    } else if (length > 0) {
#pragma unroll 16
        for (int bit = 0; bit < CHUNKS<T> * N; bit++) {
            int offset = bit / N * STEP<T> + bit % N;
            uint8_t flag = first_of_lane<T>() + offset < length ? mask[offset] : 0;
            flags |= (unsigned)(flag != 0) << bit;
        }
    }
    return flags;
}

template <typename T>
DEVICE void load_stretch(chunk (&held)[CHUNKS<T>], const selection<T> &s, int64_t start) {
    const T *x = s.x + start + first_of_lane<T>();
    int length = length_of_stretch(s, start);
    if (length == STRETCH<T> && phase_of(s.x) == 0) {
#pragma unroll
        for (int i = 0; i < CHUNKS<T>; i++) held[i] = *(const chunk *)(x + i * STEP<T>);
    } else {
#pragma unroll
        for (int i = 0; i < CHUNKS<T>; i++)
            held[i] = load_slowly(x + i * STEP<T>, length - first_of_lane<T>() - i * STEP<T>);
    }
}

// The warp closes up its stretch in shared memory, and writes it from y[place] on, in whole cache lines.
template <typename T>
DEVICE void write_kept(const selection<T> &s, int64_t place, const chunk (&held)[CHUNKS<T>], unsigned flags) {
    constexpr int N = PER_CHUNK<T>;
    __shared__ T staged[THREADS / WARP][STRETCH<T>];
    T *mine = staged[threadIdx.x / WARP], *end = mine, *y = s.y + place * s.y_stride;
#pragma unroll
    for (int i = 0; i < CHUNKS<T>; i++) end = append_kept(end, held[i], flags >> i * N & ((1 << N) - 1));
    __syncwarp();
    int lane = threadIdx.x % WARP, lead = (uintptr_t)y / sizeof(T) % WARP, kept = end - mine;
#pragma unroll 4
    for (int i = lane - lead; i < kept; i += WARP)
        if (i >= 0) y[i * s.y_stride] = mine[i];
}
