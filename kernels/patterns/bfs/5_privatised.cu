// Every find went through one counter in global memory. Here a block gathers its finds in shared memory,
// takes room for all of them with one atomic, and writes them out side by side. What does not fit goes the
// old way.
#include "vertex_queue.cuh"

constexpr int ROOM = 2048;

template <typename Offset>
__global__ void __launch_bounds__(THREADS<Offset>, 1) bfs_privatised(search<Offset> s) {
    __shared__ int gathered[ROOM], count, *destination;
    if (threadIdx.x == 0) count = 0;
    auto append = [&](int vertex) {
        int place = atomicAdd(&count, 1);
        if (place < ROOM)
            gathered[place] = vertex;
        else
            *reserve(s, 1) = vertex;
    };
    auto write_out = [&] {
        __syncthreads();
        int held = min(count, ROOM);
        if (threadIdx.x == 0 && held > 0) destination = reserve(s, held);
        __syncthreads();
        for (int i = threadIdx.x; i < held; i += blockDim.x) destination[i] = gathered[i];
        if (threadIdx.x == 0) count = 0;
    };
    search_by_queue(s, append, write_out);
}

template <typename Offset> static void run(const uw_job *job) {
    launch_searches(job, bfs_privatised<Offset>);
}

RUNG(bfs_privatised) = {
    .name = "privatised",
    .idea = "a block gathers its finds in shared memory",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .scratch_bytes = vertex_queue_bytes,
    .launch = EACH_OFFSET(run),
};
