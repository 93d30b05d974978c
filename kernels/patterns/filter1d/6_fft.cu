// Every rung so far multiplies once for each tap of each output. A Fourier transform turns the whole sum into
// one product for each frequency. A block transforms a segment of x, multiplies it by the weights' spectrum,
// and transforms it back. The filter wraps round the segment's end, so segments overlap, and only the outputs
// that did not wrap are saved. The weights are real, so a second segment rides along as the imaginary part.
//
// A long filter goes by in pieces, whose products are added before the one transform back.
//
// A transform mixes all of a segment's values, and so their rounding errors and NaNs. It runs in f64, and an
// output that is still in doubt is left as NaN, for the last rung to sum directly.
#include "device/ptx/load_if.cuh"
#include "device/reduce.cuh"
#include "filter.cuh"
#include "fourier.cuh"

struct overlap {
    int pieces, taps_per_piece, outputs_per_segment;
    int64_t segments_per_signal, blocks;
};

// Shorter pieces leave more of a segment for outputs, but each costs a transform.
static overlap overlap_of(const uw_job *job) {
    filtering f = filtering_of(job);
    overlap best = {};
    int64_t least = INT64_MAX;
    for (int longest = POINTS / 8; longest < POINTS; longest += POINTS / 8) {
        overlap o = {(int)ceil_div(f.across.taps, longest)};
        o.taps_per_piece = ceil_div(f.across.taps, o.pieces);
        o.outputs_per_segment = POINTS - o.taps_per_piece + 1;
        o.segments_per_signal = ceil_div(f.across.length, o.outputs_per_segment);
        o.blocks = ceil_div(f.images * o.segments_per_signal, 2);
        int64_t transforms = ceil_div(o.blocks, job->gpu.sms) * (o.pieces + 1);
        if (transforms < least) best = o;
        least = min(transforms, least);
    }
    return best;
}

__global__ void __launch_bounds__(THREADS, 1)
    transform_weights(double2 *spectra, const float *weights, int taps, int taps_per_piece) {
    roots mine = roots_of_thread();
    int first = blockIdx.x * taps_per_piece, count = min(taps_per_piece, taps - first);
    wait_for_earlier_kernels();
    double2 v[RADIX];
#pragma unroll
    for (int i = 0; i < RADIX; i++) {
        int tap = i * THREADS + threadIdx.x;
        v[i] = {tap < count ? weights[first + tap] : 0.0f, 0};
    }
    block_transform(v, mine);
#pragma unroll
    for (int i = 0; i < RADIX; i++) spectra[(int64_t)blockIdx.x * POINTS + i * THREADS + threadIdx.x] = v[i];
}

struct segment {
    int64_t signal, first; // of its outputs
};

// With an odd number of segments, the last block takes the last one twice.
DEVICE segment segment_of(const filtering &f, const overlap &o, int64_t number) {
    number = min(number, f.images * o.segments_per_signal - 1);
    return {number / o.segments_per_signal, number % o.segments_per_signal * o.outputs_per_segment};
}

DEVICE void load_segment(float (&values)[RADIX], const filtering &f, segment s, int first_tap) {
    int64_t first = s.first - f.across.before + first_tap;
    int start = max(-first, (int64_t)0), end = min(f.across.length - first, (int64_t)POINTS);
    auto is_inside = [&](int point) { return point >= start && point < end; };
    const float *x = f.x + s.signal * f.across.length + first + threadIdx.x;
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        values[i] = load_if(is_inside(i * THREADS + threadIdx.x), x + i * THREADS);
    if (f.border == UW_BORDER_ZERO || end - start == POINTS) return;
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        if (int point = i * THREADS + threadIdx.x; !is_inside(point))
            values[i] = sample(f, s.signal, first + point);
}

// An infinite doubt must fail against an infinite value too.
DEVICE void save_segment(const filtering &f, const overlap &o, segment s, const double (&values)[RADIX],
                         double doubt) {
    int outputs = min((int64_t)o.outputs_per_segment, f.across.length - s.first);
    float *y = f.y + s.signal * f.across.length + s.first + threadIdx.x;
#pragma unroll
    for (int i = 0; i < RADIX; i++) {
        float value = fabs(values[i]) - doubt >= 0 ? (float)values[i] : NAN;
        if (i * THREADS + (int)threadIdx.x < outputs) y[i * THREADS] = value;
    }
}

// The transforms' error is under this share of |x| |weights|. A direct sum in f32 is allowed about
// 3 sqrt(taps) roundings of its own size, and an output is in doubt if it is too small for that to cover it.
DEVICE double doubt_of(double2 energies, int taps) {
    constexpr double ERROR = 0x1p-48, ROUNDING = 0x1p-24;
    return ERROR / (3 * ROUNDING * POINTS) * sqrt(energies.x * energies.y / taps);
}

__global__ void __launch_bounds__(THREADS, 1)
    filter1d_fft(const __grid_constant__ filtering f, const overlap o, const double2 *spectra) {
    roots mine = roots_of_thread();
    segment real = segment_of(f, o, 2ll * blockIdx.x), imaginary = segment_of(f, o, 2ll * blockIdx.x + 1);
    wait_for_earlier_kernels();

    // The transform back is the same one, between two conjugations.
    double2 sums[RADIX] = {}, energies = {};
#pragma unroll 1
    for (int piece = 0; piece < o.pieces; piece++, spectra += POINTS) {
        float first[RADIX], second[RADIX];
        load_segment(first, f, real, piece * o.taps_per_piece);
        load_segment(second, f, imaginary, piece * o.taps_per_piece);
        double2 v[RADIX], weights[RADIX];
#pragma unroll
        for (int i = 0; i < RADIX; i++) {
            v[i] = {first[i], second[i]};
            weights[i] = spectra[i * THREADS + threadIdx.x];
        }
        block_transform(v, mine);
#pragma unroll
        for (int i = 0; i < RADIX; i++) {
            double2 x = v[i], w = weights[i];
            sums[i] = {sums[i].x + x.x * w.x + x.y * w.y, sums[i].y + x.x * w.y - x.y * w.x};
            energies = {energies.x + x.x * x.x + x.y * x.y, energies.y + w.x * w.x + w.y * w.y};
        }
    }
    double doubt = doubt_of(block_reduce<plus>(energies), f.across.taps);
    block_transform(sums, mine);
    double first[RADIX], second[RADIX];
#pragma unroll
    for (int i = 0; i < RADIX; i++) first[i] = sums[i].x / POINTS, second[i] = -sums[i].y / POINTS;
    save_segment(f, o, real, first, doubt);
    save_segment(f, o, imaginary, second, doubt);
}

static size_t scratch_bytes(const uw_job *job) { return overlap_of(job).pieces * sizeof(double2[POINTS]); }

static void run(const uw_job *job) {
    filtering f = filtering_of(job);
    overlap o = overlap_of(job);
    double2 *spectra = (double2 *)job->scratch;
    launch(job, transform_weights, {o.pieces, THREADS, EXCHANGE_BYTES}, spectra, f.weights, f.across.taps,
           o.taps_per_piece);
    launch(job, filter1d_fft, {o.blocks, THREADS, EXCHANGE_BYTES}, f, o, spectra);
    uw_filter1d_replace_nans(job);
}

RUNG(filter1d_fft) = {
    .name = "fft",
    .idea = "multiply spectra, and sum directly only what is in doubt",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = EXCHANGE_BYTES + WARP * sizeof(double2),
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .scratch_bytes = scratch_bytes,
    .launch = ONLY_F32(run),
};
