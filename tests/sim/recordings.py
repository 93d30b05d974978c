"""What record.py runs on a GPU and the tests replay in the simulator."""

from built import CLI
from toolchain import HERE

FOLDER = HERE / "recorded"

# Their standard output is the recording.
PROGRAMS = {
    path.stem: path for folder in ["programs", "probes"] for path in sorted(HERE.glob(f"{folder}/*.cu"))
}

# Nsight Compute's counters for each of their launches are the recording.
COUNTER_PROGRAMS = {path.stem: path for path in sorted(HERE.glob("counters/*.cu"))}
CLIMBS = {
    f"{op}_{shape}_{dtype}": (op, [str(CLI), "climb", op, "--shape", shape, "--dtype", dtype, "--once"])
    for op, shape, dtype in [
        ("add", "65536", "f32"),
        ("add", "10007", "bf16"),
        ("transpose", "256x256", "f32"),
        ("transpose", "131x77", "f32"),
        ("transpose", "128x320", "bf16"),
    ]
}

# The simulator's name for each counter, and Nsight Compute's.
METRICS = {
    "global_load_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "global_load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "global_store_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "global_store_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "shared_load_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
    "shared_store_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum",
    "shared_load_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "shared_store_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
}
