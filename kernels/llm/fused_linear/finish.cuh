// What becomes of a pair's finished sums.
//
// A lone warp takes several cycles over each instruction, so a hundred of them cost as much as a trip to L2.
// The work therefore comes in three parts, and a kernel does each as early as it can: what depends only on
// the layer, then the loads for a row of x, and last the little that needs the sums.
//
// `ends` is always the layer's. A kernel that finishes many pairs passes it as a constant, and the branches
// vanish.
#pragma once

#include "device/activations.cuh"
#include "device/rotary.cuh"
#include "layer.cuh"

template <typename T> struct pair_plan {
    float2 scale = {1, 1}, bias = {};
    char *to;            // the low result's place for row 0 or slot 0, or null if it has none
    int64_t to_high;     // bytes from there; 0 if the pair has one result
    int64_t major_pitch; // bytes from row to row, or in the cache from page to page
    int64_t slot_pitch = 0;
    const T *residual = nullptr;
    uint64_t turns = 0;
    bool is_cached = false;
};

template <typename T> DEVICE pair_plan<T> plan_pair(const layer<T> &l, ending ends, int number) {
    row_pair pair = rows_of_pair(l, min(number, l.pairs - 1));
    pair_plan<T> p;
    if (l.scales) p.scale = {l.scales[pair.low], l.scales[pair.high]};
    if (l.bias) p.bias = {l.bias[pair.low], l.bias[pair.high]};
    int64_t size = l.f32_output ? sizeof(float) : sizeof(T);
    p.to = l.y + pair.low * size, p.to_high = ends == SWIGLU ? 0 : (pair.high - pair.low) * size;
    p.major_pitch = l.y_pitch;
    if (ends != HEADS && l.residual && number < l.pairs) p.residual = l.residual + pair.low;
    if (ends == HEADS) {
        int kv_head = pair.head - l.query_heads;
        bool is_value = kv_head >= l.kv_heads;
        double turns = l.frequencies[pair.element] * (0.5 / M_PI);
        p.turns = is_value ? 0 : (uint64_t)((turns - floor(turns)) * 0x1p64);
        p.is_cached = kv_head >= 0;
        if (p.is_cached) {
            cache_view<T> cache = is_value ? l.values : l.keys;
            T *head = cache.data + (is_value ? kv_head - l.kv_heads : kv_head) * cache.head_stride;
            p.to = cache.data ? (char *)(head + pair.element * cache.element_stride) : nullptr;
            p.to_high = l.span * cache.element_stride * size;
            p.major_pitch = cache.page_stride * size, p.slot_pitch = cache.slot_stride * size;
        }
    }
    if (number >= l.pairs) p.to = nullptr;
    return p;
}

// These stay as they were loaded until the end, since a thread waits for a load where it first uses it.
template <typename T> struct row_operands {
    T residual[2] = {};
    int position = 0, slot = -1;
};

template <typename T>
DEVICE row_operands<T> load_for_row(const layer<T> &l, ending ends, const pair_plan<T> &p, int row) {
    row_operands<T> o;
    if (ends == HEADS) {
        if (row < l.rows) o.position = l.places[2 * row + POSITION], o.slot = l.places[2 * row + SLOT];
    } else if (p.residual && row < l.rows) {
        o.residual[0] = p.residual[row * l.residual_pitch];
        if (p.to_high) o.residual[1] = p.residual[row * l.residual_pitch + l.span];
    }
    return o;
}

template <typename T> DEVICE void store_result(bool wanted, bool as_f32, char *to, float value) {
    if (wanted && as_f32) *(float *)to = value;
    if (wanted && !as_f32) *(T *)to = (T)value;
}

// Only the stores are conditional, so the work on several pairs can overlap.
template <typename T>
DEVICE void finish_pair(const layer<T> &l, ending ends, const pair_plan<T> &p, int row,
                        const row_operands<T> &o, float2 sums) {
    sums = {sums.x * p.scale.x + p.bias.x, sums.y * p.scale.y + p.bias.y};
    char *to = p.to + row * p.major_pitch;
    bool wanted = p.to && row < l.rows, as_f32 = ends != HEADS && l.f32_output;
    if (ends == HEADS) {
        float2 turned = sums;
        rotate(turned.x, turned.y, rotation_at<T>(o.position, p.turns));
        sums = {p.turns ? turned.x : sums.x, p.turns ? turned.y : sums.y};
        unsigned page = o.slot >> l.page_shift, slot = o.slot - (page << l.page_shift);
        bool has_slot = (unsigned)o.slot < (unsigned)l.slots;
        if (p.is_cached) to = p.to + page * p.major_pitch + slot * p.slot_pitch, wanted &= has_slot;
        if (!has_slot && o.slot != -1) report_bad_data(l.bad_data, UW_BAD_INDEX);
    } else {
        if (ends == SWIGLU) sums.x = swish<T>(sums.x).value * sums.y;
        sums = {sums.x + (float)o.residual[0], sums.y + (float)o.residual[1]};
    }
    store_result<T>(wanted, as_f32, to, sums.x);
    if (ends != SWIGLU) store_result<T>(wanted && p.to_high, as_f32, to + p.to_high, sums.y);
}
