"""Times a tiled 256^3 f32 GEMM in the simulator against the plain C triple loop at -O2."""

import os

from toolchain import HERE, build, simulate


def main() -> None:
    program = build(HERE / "samples/tiled_gemm.cu", flags=["-O2"])
    cores = len(os.sched_getaffinity(0))
    print("race_checks\tcores\tsimulator_ms\tloop_ms\tratio")
    for races, threads in [(1, 1), (0, 1), (0, cores)]:
        clock = ["processor-time"] if threads == 1 else []
        run = simulate(program, *clock, races=races, threads=threads)
        if run.status or run.findings:
            raise SystemExit(f"the GEMM went wrong: {run.findings}\n{run.stderr}")
        kernel, loop = (1e3 * float(word) for word in run.stdout.split())
        print(f"{'on' if races else 'off'}\t{threads}\t{kernel:.1f}\t{loop:.1f}\t{kernel / loop:.2f}")


if __name__ == "__main__":
    main()
