// Chunks at any element's address.
#pragma once

#include "device/chunk.cuh"

// A chunk's worth of elements that do not start on a 16-byte boundary, a word at a time. It lies
// `chunks` after `base`, so that all of a thread's chunks share the work of finding the phase.
template <typename T> DEVICE chunk load_off_boundary(const T *base, unsigned chunks = 0) {
    bool odd = sizeof(T) == 2 && (uintptr_t)base % 4;
    const uint32_t *words = (const uint32_t *)((const chunk *)(base - odd) + chunks);
    const uint16_t *halves = (const uint16_t *)words;
    uint32_t first = odd ? halves[1] << 16 : words[0], last = odd ? halves[8] : 0, shift = odd * 16;
    return {__funnelshift_r(first, words[1], shift), __funnelshift_r(words[1], words[2], shift),
            __funnelshift_r(words[2], words[3], shift), __funnelshift_r(words[3], last, shift)};
}

template <typename T> DEVICE chunk load_anywhere(const T *from) {
    return phase_of(from) ? load_off_boundary(from) : *(const chunk *)from;
}

template <typename T> DEVICE void store_off_boundary(T *base, unsigned chunks, chunk value) {
    bool odd = sizeof(T) == 2 && (uintptr_t)base % 4;
    uint32_t *words = (uint32_t *)((chunk *)(base - odd) + chunks), shift = odd * 16;
    uint16_t *halves = (uint16_t *)words;
    if (odd)
        halves[1] = value.x, halves[8] = value.w >> 16;
    else
        words[0] = value.x;
    words[1] = __funnelshift_l(value.x, value.y, shift);
    words[2] = __funnelshift_l(value.y, value.z, shift);
    words[3] = __funnelshift_l(value.z, value.w, shift);
}

// For outputs that are seldom off the boundary. Single elements are slower than words, but need no registers.
template <bool EVICT_FIRST, typename T> DEVICE void store_anywhere(T *to, chunk value) {
    chunk_of<T> packed = {value};
    if (phase_of(to) == 0)
        EVICT_FIRST ? __stcs((chunk *)to, value) : store_chunk(to, value);
    else
        for (int e = 0; e < PER_CHUNK<T>; e++) to[e] = packed.at[e];
}
