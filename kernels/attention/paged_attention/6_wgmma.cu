// Hopper's tensor cores reach their rate only through wgmma. One warpgroup gathers the tiles. Two more have
// 64 rows each, and run the loop of attention's top rung, which does not care what filled its tiles. Blocks
// stay, and the steps run on from one job into the next.
#include "prefill.cuh"

#include "core/image_maps.h"
#include "device/attention/overlap.cuh"
#include "device/ptx/ring_copies.cuh"
#include "device/ptx/tma_images.cuh"

constexpr int BM = 128, BN = 128, STAGES = 6, THREADS = 3 * WARPGROUP;

// Shared memory holds the queries, a ring in which keys and values alternate, and then the noticeboard.
template <int D> constexpr int BOARD = (1 + STAGES) * TILE_BYTES<BM, D>;

struct noticeboard {
    uint64_t query_barriers[2], tile_barriers[2 * STAGES];
    prefill_job jobs[JOB_NOTES];
    step_note steps[STAGES];
    unsigned next_job;
};

template <int D> struct pipeline {
    static constexpr int BM = ::BM, BN = ::BN, SIZE = D, VALUE_SIZE = D;
    static constexpr bool HOLDS_QUERIES = true, GATHERS = true;
    ring<BM, BM * D / BOX - BM, 1> queries;
    ring<BM, BN * D / BOX - BM, STAGES> tiles;
    noticeboard *board;
};

// The caches for the TMA unit, in boxes of 16 slots. Smaller pages, and some views, have none.
struct page_maps {
    CUtensorMap k, v;
    bool exist;
};

// Fills a ring's next stage with what `request(stage)` gathers, or with `box_bytes` that it asks of TMA.
// Every thread arrives for its copies, and the first one again for the note and the boxes.
template <typename Ring, typename Request> DEVICE void send(Ring &r, int box_bytes, Request request) {
    wait_until_empty(r);
    request(memory_of(r));
    box_bytes ? mbarrier_arrive(full(r)) : copies_arrive_at(full(r));
    if (threadIdx.x == 0) mbarrier_arrive_expecting(full(r), box_bytes);
    advance(r);
}

template <int ROWS> DEVICE auto slots_from(uint32_t rows) {
    return [=](int row, int c) { return rows + c / 8 * ROWS * UW_BOX_BYTES + swizzled_offset(row, c % 8); };
}

[[maybe_unused]] DEVICE step_note note_for(const paged_batch &b, const prefill_job &job, int key) {
    bool is_first = key == job.first_key, is_last = key + BN >= job.end_key;
    return {key, FIRST * is_first | LAST * is_last | MASKED * (key + BN > keys_all_see(b, job))};
}

// A box cannot leave out the unused end of a page, so a step that has one goes by cp.async.
template <int D, int RUN>
DEVICE void send_step(pipeline<D> &pipe, const paged_batch &b, const strided_rows &cache,
                      const CUtensorMap *map, const prefill_job &job, key_run run) {
    int own_key = threadIdx.x / 8 * RUN, box = threadIdx.x % 8;
    bool by_boxes = map && run.first - own_key + BN <= job.tile.of.keys;
    // Only keys carry a note. It is made before the wait for a stage, so that it delays no copy.
    step_note note = threadIdx.x < WARP && &cache == &b.k_cache ? note_for(b, job, run.first) : step_note{};
    send(pipe.tiles, by_boxes ? TILE_BYTES<BN, D> : 0, [&](uint32_t stage) {
        if (threadIdx.x == 0) pipe.board->steps[pipe.tiles.stage] = note;
        uint32_t rows = stage + own_key * UW_BOX_BYTES;
        if (!by_boxes)
            request_row_by_row<D, RUN, false, true>(b, cache, job.tile, run, job.end_key,
                                                    slots_from<BN>(rows));
        else if (own_key % STEP == 0 && box < D / BOX)
            tma_load(rows + box * BN * UW_BOX_BYTES, map,
                     {box * BOX, slot_of(b, run.first), job.tile.kv_head, checked_page(b, run.page)},
                     full(pipe.tiles));
    });
}

// Jobs differ in length, so a block takes the next from a queue, as it sends its last step. Each job adds one
// to `taken`, which so wraps to zero.
template <int D>
DEVICE void produce(pipeline<D> pipe, const paged_batch &b, const cutting &cuts, const page_maps &maps,
                    unsigned *taken) {
    constexpr int RUN = BN / (WARPGROUP / 8);
    census counted = take_census(count_units(b, job_counter<BM>(b, cuts)));
    int own_key = threadIdx.x / 8 * RUN;
    for (unsigned turn = 0, number = blockIdx.x; number < counted.total;
         turn++, number = pipe.board->next_job) {
        prefill_job job = job_at<BM, BN>(b, cuts, counted, number);
        key_run run = look_up(b, job.tile, job.first_key + own_key, job.tile.of.keys);
        send(pipe.queries, 0, [&](uint32_t stage) {
            if (threadIdx.x == 0) pipe.board->jobs[turn % JOB_NOTES] = job;
            request_queries<D, BM, WARPGROUP, true>(b, job.tile, slots_from<BM>(stage));
        });
        warpgroup_sync(0);
        const prefill_job &noted = pipe.board->jobs[turn % JOB_NOTES]; // which spares registers
        do { // rows that see no key still take a step, for their zeros
            key_run next = look_up(b, noted.tile, run.first + BN, noted.tile.of.keys);
            if (threadIdx.x == 0 && next.first >= noted.end_key)
                pipe.board->next_job = gridDim.x + atomicInc(taken, counted.total - 1);
            send_step<D, RUN>(pipe, b, b.k_cache, maps.exist ? &maps.k : nullptr, noted, run);
            send_step<D, RUN>(pipe, b, b.v_cache, maps.exist ? &maps.v : nullptr, noted, run);
            run = next;
        } while (run.first - own_key < noted.end_key);
        warpgroup_sync(0);
    }
    send(pipe.tiles, 0, [&](uint32_t) {
        if (threadIdx.x == 0) pipe.board->steps[pipe.tiles.stage] = {0, STOP};
    });
    copies_commit(), copies_wait<0>();
}

template <typename T, int D>
DEVICE void consume(consumer<pipeline<D>> c, const paged_batch &b, const cutting &cuts) {
    // The shuffle stops the compiler from keeping row numbers in registers all through the loop.
    auto first_row = [&] { return 16 * alike(c.warp); };
    auto shown_at = [&](const prefill_job &job, int key) {
        keys_seen seen = seen_in_job(b, job, first_row());
        return shown_scores{scores_left_of(seen.at[0] - key), scores_left_of(seen.at[1] - key)};
    };
    auto finish = [&](const prefill_job &job, const running_softmax &rows, const auto &outputs) {
        store_band<T>(outputs, finish_bet(rows), b, cuts, job, first_row());
    };
    consume_in_halves<T>(c, b.scale, shown_at, finish);
}

template <typename T, int D>
static __global__ void __launch_bounds__(THREADS, 1)
    paged_attention_wgmma(const __grid_constant__ paged_batch b, const __grid_constant__ cutting cuts,
                          const __grid_constant__ page_maps maps, unsigned *taken) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    extern __shared__ __align__(BOX_ALIGNMENT) char memory[];
    noticeboard *board = (noticeboard *)(memory + BOARD<D>);
    uint32_t first = shared_address(memory);
    pipeline<D> pipe = {{first, shared_address(board->query_barriers)},
                        {first + TILE_BYTES<BM, D>, shared_address(board->tile_barriers)},
                        board};
    open_ring(pipe.queries, 1, WARPGROUP);
    open_ring(pipe.tiles, 1, WARPGROUP);
    int warp = uniform_warp_number();
    wait_for_earlier_kernels();
    if (warp < 4) {
        shrink_registers_to<PRODUCER_REGISTERS>();
        produce(pipe, b, cuts, maps, taken);
    } else {
        grow_registers_to<CONSUMER_REGISTERS>();
        consume<T, D>({pipe, warp - 4}, b, cuts);
    }
#endif
}

static page_maps maps_of(const uw_job *job) {
    const uw_tensor *k = cache_in_use(job, K_CACHE), *v = cache_in_use(job, V_CACHE);
    auto is_aligned = [](const uw_tensor *cache) { return uw_has_layout(cache, UW_MATRIX | UW_ALIGNED); };
    if (k->shape[SLOT_AXIS] < STEP || !is_aligned(k) || !is_aligned(v) || uw_too_big_for_tensor_maps(job))
        return {};
    int box[] = {1, 1, STEP};
    return {uw_box_map(job, k, box), uw_box_map(job, v, box), true};
}

template <typename T> static void launch_jobs(const uw_job *job, const paged_batch &b, const cutting &cuts) {
    bool narrow = b.head_dim <= 64;
    launch(job, narrow ? paged_attention_wgmma<T, 64> : paged_attention_wgmma<T, 128>,
           {min(most_jobs(b, cuts, BM), (int64_t)job->gpu.sms), THREADS,
            (narrow ? BOARD<64> : BOARD<128>)+sizeof(noticeboard)},
           b, cuts, maps_of(job), job->counters);
}

template <typename T> static void run(const uw_job *job) { uw_prefill_from_pages(job, launch_jobs<T>); }

static const char *objection(const uw_job *job) {
    int64_t head_dim = job->tensors[K_CACHE].shape[DIM_AXIS];
    return head_dim > 128 || head_dim % 8 ? "it takes heads of up to 128, in multiples of 8"
                                          : uw_objection_to_prefill(job);
}

RUNG(paged_attention_wgmma) = {
    .name = "wgmma",
    .idea = "prefill on wgmma, with a warpgroup that gathers the pages",
    .architectures = UW_SM90,
    .shared_bytes = BOARD<128> + sizeof(noticeboard),
    .layouts = PAGED_LAYOUTS,
    .objection = objection,
    .scratch_bytes = uw_bytes_to_prefill,
    .launch = EACH_HALF(run),
};
