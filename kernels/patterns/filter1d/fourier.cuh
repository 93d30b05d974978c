// A block's discrete Fourier transform of POINTS complex numbers, in f64. Thread t holds the points t,
// t + THREADS and so on, both before and after.
#pragma once

#include "device/types.cuh"

constexpr int RADIX = 16, THREADS = RADIX * RADIX, POINTS = RADIX * THREADS;

// One spare point after every RADIX spreads a stride of RADIX over the banks.
constexpr size_t EXCHANGE_BYTES = (POINTS + POINTS / RADIX) * sizeof(double2);
DEVICE int padded(unsigned point) { return point + point / RADIX; }

DEVICE double2 plus(double2 a, double2 b) { return {a.x + b.x, a.y + b.y}; }
DEVICE double2 minus(double2 a, double2 b) { return {a.x - b.x, a.y - b.y}; }
DEVICE double2 times(double2 a, double2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
DEVICE double2 times_minus_i(double2 a) { return {a.y, -a.x}; }

DEVICE void transform_4(double2 &a, double2 &b, double2 &c, double2 &d) {
    double2 even_sum = plus(a, c), even_gap = minus(a, c);
    double2 odd_sum = plus(b, d), odd_gap = times_minus_i(minus(b, d));
    a = plus(even_sum, odd_sum), b = plus(even_gap, odd_gap);
    c = minus(even_sum, odd_sum), d = minus(even_gap, odd_gap);
}

// Turns `a` clockwise, by a number of sixteenths that the compiler knows.
DEVICE double2 turned(double2 a, int sixteenths) {
    constexpr double COSINES[] = {1, 0.92387953251128675613, 0.70710678118654752440, 0.38268343236508977173};
    if (int rest = sixteenths % 4) a = times(a, {COSINES[rest], -COSINES[4 - rest]});
#pragma unroll
    for (int quarter = 0; quarter < sixteenths / 4; quarter++) a = times_minus_i(a);
    return a;
}

// As a square: down the columns, turn, and along the rows.
DEVICE void transform_16(double2 (&v)[RADIX]) {
    double2 square[RADIX];
#pragma unroll
    for (int i = 0; i < 4; i++) transform_4(v[i], v[4 + i], v[8 + i], v[12 + i]);
#pragma unroll
    for (int i = 0; i < RADIX; i++) square[i] = turned(v[i], i / 4 * (i % 4));
#pragma unroll
    for (int i = 0; i < RADIX; i += 4) transform_4(square[i], square[i + 1], square[i + 2], square[i + 3]);
#pragma unroll
    for (int i = 0; i < RADIX; i++) v[i] = square[i % 4 * 4 + i / 4];
}

// The thread's root of unity for the second pass, and for the third.
struct roots {
    double2 second, third;
};

DEVICE roots roots_of_thread() {
    roots r;
    sincospi(threadIdx.x % RADIX * (-2.0 / THREADS), &r.second.y, &r.second.x);
    sincospi(threadIdx.x * (-2.0 / POINTS), &r.third.y, &r.third.x);
    return r;
}

// Stockham's order: each pass joins RADIX transforms of `span` points, and no bits need reversing at the end.
DEVICE void block_transform(double2 (&v)[RADIX], const roots &mine) {
    extern __shared__ double2 exchange[];
    transform_16(v);
#pragma unroll 1
    for (int span = 1; span < THREADS; span *= RADIX) {
        int within = threadIdx.x & (span - 1), first = (threadIdx.x - within) * RADIX + within;
        __syncthreads();
#pragma unroll
        for (int i = 0; i < RADIX; i++) exchange[padded(first) + i * padded(span)] = v[i];
        __syncthreads();
        double2 powers[RADIX] = {{1, 0}, span == 1 ? mine.second : mine.third};
#pragma unroll
        for (int i = 0; i < RADIX; i++) {
            v[i] = exchange[padded(threadIdx.x) + i * padded(THREADS)];
            if (i > 1) powers[i] = times(powers[i / 2], powers[i - i / 2]);
            if (i > 0) v[i] = times(v[i], powers[i]);
        }
        transform_16(v);
    }
}
