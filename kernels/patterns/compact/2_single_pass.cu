// Three passes read the mask twice, a byte a thread, and scatter ragged stores. Here a block loads a tile in
// chunks and gets its place by looking back, as a scan does. That needs only the mask, so it overlaps the
// loads of x. Each warp then closes up its own stretch in shared memory, and writes it out in whole cache
// lines.
#include "device/look_back.cuh"
#include "stretch.cuh"

template <typename T>
__global__ void __launch_bounds__(THREADS, blocks_that_fit(THREADS, blocks_per_sm(sizeof(T))))
    compact_single_pass(const __grid_constant__ selection<T> s, notice_board board) {
    constexpr int TILE = tile_of(sizeof(T));
    wait_for_earlier_kernels();
    int64_t later = (int64_t)(blockIdx.x + TILES_AHEAD) * TILE;
    prefetch_tile<THREADS, TILE>(s.mask + later, s.n - later);
    prefetch_tile<THREADS, TILE * sizeof(T)>(s.x + later, (s.n - later) * sizeof(T));

    unsigned ticket = take_ticket(board);
    int64_t start = (int64_t)ticket * TILE + threadIdx.x / WARP * STRETCH<T>;
    unsigned flags = flags_in_stretch(s, start);
    chunk held[CHUNKS<T>];
    load_stretch(held, s, start);
    int kept = warp_reduce<plus<int>>(__popc(flags));
    int64_t place = total_before_warp<plus<int64_t>>(board, ticket, (int64_t)kept, (int64_t)0);
    if (ticket == board.tiles - 1 && threadIdx.x == THREADS - 1) *s.count = place + kept;
    write_kept(s, place, held, flags);
}

static int64_t tiles_of(const uw_job *job) { return tiles_of(job, tile_of(uw_dtype_size(job->dtype))); }

static size_t scratch_bytes(const uw_job *job) { return board_bytes(1, tiles_of(job)); }

template <typename T> static void run(const uw_job *job) {
    notice_board board = blank_board(job, 1, tiles_of(job));
    launch(job, compact_single_pass<T>, {board.tiles, THREADS}, selection_of<T>(job), board);
}

RUNG(compact_single_pass) = {
    .name = "single_pass",
    .idea = "look back for the place, and close up in shared memory",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_STRIDED, UW_STRIDED, UW_DENSE, UW_DENSE},
    .scratch_bytes = scratch_bytes,
    .launch = EACH_SIZE(run),
};
