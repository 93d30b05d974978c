// A block that looks back holds a tile of x in its registers and asks memory for nothing. But places depend
// on the mask alone. So a first kernel looks back over just that, in much longer tiles, and leaves each
// stretch its place and its flags as bits. In the second, which moves most of the bytes, no warp waits for
// another.
#include "device/look_back.cuh"
#include "stretch.cuh"

constexpr int RUN = 8; // stretches whose flags a warp counts
constexpr int RUNS_PER_TILE = THREADS / WARP;

struct stretch_notes {
    int64_t *places; // of each stretch in y
    unsigned *flags; // of each of its lanes
};

template <typename T>
__global__ void __launch_bounds__(THREADS)
    place_stretches(const __grid_constant__ selection<T> s, notice_board board, stretch_notes notes) {
    wait_for_earlier_kernels();
    unsigned ticket = take_ticket(board), lane = threadIdx.x % WARP;
    int64_t first = ((int64_t)ticket * RUNS_PER_TILE + threadIdx.x / WARP) * RUN;
    int kept = 0, before_mine = 0; // lane i looks after stretch i
#pragma unroll 1
    for (unsigned i = 0; i < RUN; i++) {
        unsigned flags = flags_in_stretch(s, (first + i) * STRETCH<T>);
        notes.flags[(first + i) * WARP + lane] = flags;
        if (lane == i) before_mine = kept;
        kept += warp_reduce<plus<int>>(__popc(flags));
    }
    int64_t place = total_before_warp<plus<int64_t>>(board, ticket, (int64_t)kept, (int64_t)0);
    if (lane < RUN) notes.places[first + lane] = place + before_mine;
    if (ticket == board.tiles - 1 && threadIdx.x == THREADS - 1) *s.count = place + kept;
}

template <typename T>
__global__ void __launch_bounds__(THREADS, blocks_that_fit(THREADS, blocks_per_sm(sizeof(T))))
    move_stretches(const __grid_constant__ selection<T> s, stretch_notes notes) {
    int64_t stretch = thread_in_grid() / WARP;
    wait_for_earlier_kernels();
    unsigned flags = notes.flags[thread_in_grid()];
    int64_t place = notes.places[stretch];
    chunk held[CHUNKS<T>];
    load_stretch(held, s, stretch * STRETCH<T>);
    write_kept(s, place, held, flags);
}

static int64_t mask_tiles_of(const uw_job *job) {
    return tiles_of(job, RUN * tile_of(uw_dtype_size(job->dtype)));
}
static int64_t stretches_of(const uw_job *job) { return mask_tiles_of(job) * RUNS_PER_TILE * RUN; }

static size_t scratch_bytes(const uw_job *job) {
    return stretches_of(job) * (WARP * sizeof(unsigned) + sizeof(int64_t)) +
           board_bytes(1, mask_tiles_of(job));
}

template <typename T> static void run(const uw_job *job) {
    selection<T> s = selection_of<T>(job);
    unsigned *flags = (unsigned *)job->scratch;
    stretch_notes notes = {(int64_t *)(flags + stretches_of(job) * WARP), flags};
    uw_job rest = *job;
    rest.scratch = notes.places + stretches_of(job);
    notice_board board = blank_board(&rest, 1, mask_tiles_of(job));
    launch(job, place_stretches<T>, {board.tiles, THREADS}, s, board, notes);
    launch(job, move_stretches<T>, {tiles_of(job, tile_of(sizeof(T))), THREADS}, s, notes);
}

RUNG(compact_mask_first) = {
    .name = "mask_first",
    .idea = "find all places from the mask, and then move x without waiting",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_STRIDED, UW_STRIDED, UW_DENSE, UW_DENSE},
    .scratch_bytes = scratch_bytes,
    .launch = EACH_SIZE(run),
};
