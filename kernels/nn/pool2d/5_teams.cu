// Pooling a whole image to one value leaves few outputs, and a thread that takes one reads a long way alone.
// Here a team of threads shares each window. Threads lie side by side along the depth, so that they coalesce,
// and a team's members take turns at the taps.
#include "device/reduce.cuh"
#include "device/strided.cuh"
#include "pool2d.cuh"

constexpr int THREADS = 256, AT_ONCE = 8;

struct team_shape {
    int side_bits, member_bits; // a block is [teams][members][side]
    divisor depth, columns, rows;
};

// Members saw their taps in no order, so a tie goes by place: the first maximum, or the last NaN.
DEVICE pooled<int64_t> combine(formula take, pooled<int64_t> a, pooled<int64_t> b) {
    pooled<int64_t> earlier = a.place < b.place ? a : b, later = a.place < b.place ? b : a;
    take_tap(take, earlier, later.value, later.place);
    return earlier;
}

DEVICE pooled<int64_t> combine_team(formula take, const team_shape &teams, pooled<int64_t> mine) {
    __shared__ pooled<int64_t> of_thread[THREADS];
    int distance = 1 << teams.side_bits, end = distance << teams.member_bits;
    for (; distance < min(end, WARP); distance *= 2)
        mine = combine(take, mine, warp_exchange(mine, distance));
    if (distance == end) return mine;
    of_thread[threadIdx.x] = mine;
    __syncthreads();
    if (threadIdx.x % end < distance)
        for (int other = distance; other < end; other += distance)
            mine = combine(take, mine, of_thread[threadIdx.x + other]);
    return mine;
}

template <formula F, typename T>
__global__ void __launch_bounds__(THREADS)
    pool2d_teams(const __grid_constant__ pooling<T> p, const __grid_constant__ team_shape teams) {
    int side = 1 << teams.side_bits, members = 1 << teams.member_bits,
        member = threadIdx.x >> teams.side_bits & (members - 1);
    int64_t output = (thread_in_grid() >> (teams.side_bits + teams.member_bits) << teams.side_bits) +
                     (threadIdx.x & (side - 1));
    uint64_t number = output;
    int64_t channel = divide(number, teams.depth);
    taps_inside<int64_t> columns = taps_of<int64_t>(p.across, divide(number, teams.columns));
    taps_inside<int64_t> rows = taps_of<int64_t>(p.down, divide(number, teams.rows));
    const T *image = p.x + number * p.down.inputs * p.across.inputs * p.depth + channel;
    int64_t corner = first_place_of(p, rows, columns);
    if (output >= p.outputs || corner < 0) rows.count = 0;

    // A member goes `members` taps on each time: so many rows down and so many columns across, with a carry.
    int across = max(columns.count, 1), row = member / across, column = member % across;
    int rows_on = members / across, columns_on = members % across;
    int64_t row_step = p.down.dilation * p.across.inputs;
    int64_t place = corner + row * row_step + (int64_t)column * p.across.dilation;
    int64_t step = rows_on * row_step + (int64_t)columns_on * p.across.dilation;
    int64_t carry_step = step + row_step - (int64_t)across * p.across.dilation;
    pooled<int64_t> result = before_any_tap(F, corner);
    wait_for_earlier_kernels();
    while (row < rows.count) {
        pooled<int64_t> taps[AT_ONCE];
#pragma unroll
        for (pooled<int64_t> &tap : taps) {
            tap = before_any_tap(F, place);
            if (row < rows.count) tap.value = image[place * p.depth];
            bool carries = column + columns_on >= across;
            column += carries ? columns_on - across : columns_on;
            row += rows_on + carries;
            place += carries ? carry_step : step;
        }
#pragma unroll
        for (pooled<int64_t> tap : taps) take_tap(F, result, tap.value, tap.place);
    }
    if (F != ARGMAX) result.place = 0;
    result = combine_team(F, teams, result);
    if (member > 0 || output >= p.outputs) return;
    p.y[output] = F == AVERAGE ? result.value * rows.share * columns.share : result.value;
    if (F == ARGMAX) p.indices[output] = result.place;
}

template <typename T> static void run(const uw_job *job) {
    pooling<T> p = pooling_of<T>(job);
    int64_t taps = (int64_t)p.down.taps * p.across.taps, enough_threads = job->gpu.sms * 2048;
    // A warp should read whole sectors. Beyond that, teams are as small as will fill the GPU.
    int side = power_of_two_for(p.depth, WARP);
    int64_t wanted = max(ceil_div(enough_threads, p.outputs), (int64_t)WARP / side);
    int members = power_of_two_for(min(wanted, ceil_div(taps, AT_ONCE)), THREADS / side);
    team_shape teams = {__builtin_ctz(side), __builtin_ctz(members), divisor_of(p.depth),
                        divisor_of(p.across.outputs), divisor_of(p.down.outputs)};
    launch(job, FOR_FORMULA(p.take, pool2d_teams, T), {ceil_div(p.outputs, THREADS / members), THREADS}, p,
           teams);
}

RUNG(pool2d_teams) = {
    .name = "teams",
    .idea = "for large windows: several threads share each one",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .launch = EACH_FLOAT(run),
};
