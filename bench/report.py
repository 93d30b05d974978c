"""Rewrites the figures in the README and in docs/ from results/."""

import json
import re
import statistics
from collections.abc import Callable
from pathlib import Path

import sweep
from gemm_shapes import summary

import results
from results import speedup

ROOT = results.FOLDER.parent
SCOREBOARD = results.FOLDER / "h100.tsv"
HOST_COST = results.FOLDER / "h100-host.tsv"
GEMM_SHAPES = results.FOLDER / "h100-gemm-shapes.tsv"
LLM = results.FOLDER / "h100-llm.tsv"
SERVE = results.FOLDER / "h100-serve.tsv"
SWEEP = results.FOLDER / "h100-sweep.tsv"
SANITIZERS = results.FOLDER / "h100-sanitizers.tsv"
RANDOM = results.FOLDER / "h100-random.json"
PAGES = [ROOT / "README.md"] + [
    ROOT / "docs" / f"{name}.md" for name in ("performance", "llm", "sweep", "reliability")
]
BLOCK = re.compile(r"(<!-- (\w+): written by bench/report.py -->\n).*?(<!-- end -->)", re.DOTALL)


def machine_of(path: Path) -> str:
    return "; ".join(comment for comment in results.read_comments(path) if "ceilings" not in comment)


def chosen_rows() -> list[results.Row]:
    return [row for row in results.read_rows(SCOREBOARD) if row["rung"] == "auto"]


def table(rows: list[list[str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def family_of(op: str) -> str:
    if op in ("generate", "train"):  # an application, with no folder of kernels
        return "llm" if op == "generate" else "nn"
    (folder,) = ROOT.glob(f"kernels/*/{op.removesuffix('_backward')}")
    return folder.parent.name


def headline() -> str:
    rows = [row for row in chosen_rows() if row["peer"]]
    families = {"**all**": rows}
    for row in rows:
        families.setdefault(family_of(row["op"]), []).append(row)
    lines = [["Family", "Cases", "Geometric mean", "Median", "Worst"]]
    for family, members in families.items():
        ratios = [speedup(row) for row in members]
        figures = statistics.geometric_mean(ratios), statistics.median(ratios), min(ratios)
        lines.append([family, str(len(ratios)), *(f"{figure:.2f}x" for figure in figures)])
    return "On an H100, against the fastest of NVIDIA's libraries, PyTorch and `torch.compile`:\n\n" + table(
        lines
    )


def scoreboard() -> str:
    lines = [["Op", "Case", "µs", "Peer", "Peer's µs", "Speed-up", "Floor, µs"]]
    for row in chosen_rows():
        lines.append(
            [
                row["op"],
                row["case"],
                row["us"],
                row["peer"],
                row["peer_us"],
                f"{speedup(row):.2f}x" if row["peer"] else "",
                row["floor_us"],
            ]
        )
    return "; ".join(results.read_comments(SCOREBOARD)) + ".\n\n" + table(lines)


def host() -> str:
    rows = results.read_rows(HOST_COST)
    if not rows:
        raise SystemExit(f"report: {HOST_COST} has no rows")
    lines = [["Op", "Slowest scoreboard case, µs a call"]]
    for op in dict.fromkeys(row["op"] for row in rows):
        lines.append([op, f"{max(float(row['us']) for row in rows if row['op'] == op):.2f}"])
    return table(lines)


def gemm_shapes() -> str:
    rows = results.read_rows(GEMM_SHAPES)
    if not rows:
        return "Not recorded yet.\n"
    worst = min((row for row in rows if row["peer"]), key=speedup)
    seed = results.read_comments(GEMM_SHAPES)[-1]
    return f"{table(summary(rows))}\nThe worst is `{worst['case']}` ({seed}).\n"


def llm() -> str:
    rows = results.read_rows(LLM)
    if not rows:
        return "Not recorded yet.\n"
    lines = [["Figure", "Values", "Unit"]]
    for group in dict.fromkeys(row["group"] for row in rows):
        members = [row for row in rows if row["group"] == group]
        lines.append(
            [group, "; ".join(f"{row['text']}: {row['value']}" for row in members), members[0]["unit"]]
        )
    return f"{table(lines)}\n{'; '.join(results.read_comments(LLM))}.\n"


def serve() -> str:
    rows = results.read_rows(SERVE)
    if not rows:
        return "Not recorded yet.\n"
    columns = [
        "path",
        "tokens_per_second",
        *(f"first_token_ms_{rank}" for rank in ("least", "median", "most")),
    ]
    lines = [["Through", "Tokens generated a second", "First token, ms: least", "Median", "Most"]]
    lines += [[row[column] for column in columns] for row in rows]
    direct, http = (float(row["seconds"]) for row in rows)
    machine = machine_of(SERVE)
    return f"{table(lines)}\nHTTP has {direct / http:.1%} of the C API's throughput. {machine}.\n"


def sweep_figures() -> str:
    rows = results.read_rows(SWEEP)
    if not rows:
        return "Not recorded yet.\n"
    worst = [["Op", "Case", "Rung", "µs", "Peer", "Speed-up from C"]] + [
        [row["op"], row["case"], row["rung"], row["us"], row["peer"], f"{ratio:.2f}x"]
        for ratio, row in sweep.ranked(rows, "C")[: sweep.WORST_SHOWN]
    ]
    machine = machine_of(SWEEP)
    return f"{table(sweep.summary(rows))}\nThe worst of {len(rows)} cases:\n\n{table(worst)}\n{machine}.\n"


def sanitizers() -> str:
    rows = results.read_rows(SANITIZERS)
    if not rows:
        return "Not recorded yet.\n"
    ops = {row["op"] for row in chosen_rows()} - {"generate", "train"} | {row["op"] for row in rows}
    lines = [["On an H100", "Ops passed", "Rungs", "Cases", "Ops without a pass"]]
    for tool in "memcheck", "racecheck", "initcheck", "synccheck":
        passed = [row for row in rows if row["tool"] == tool and int(row["cases"])]
        clean = {row["op"] for row in passed}
        counts = len(clean), len(passed), sum(int(row["cases"]) for row in passed)
        lines.append([tool, *map(str, counts), ", ".join(sorted(ops - clean))])
    return table(lines)


def random_cases() -> str:
    if not RANDOM.exists():
        return "Not recorded yet.\n"
    run = json.loads(RANDOM.read_text())
    return (
        f"On an H100, from seed {run['seed']}, {run['passed']:,} cases passed and {len(run['failures'])} "
        f"failed, in {run['seconds']:.0f} s. They reached {sum(map(len, run['rungs'].values()))} rungs.\n"
    )


BLOCKS: dict[str, Callable[[], str]] = {
    "headline": headline,
    "scoreboard": scoreboard,
    "host": host,
    "llm": llm,
    "serve": serve,
    "gemm_shapes": gemm_shapes,
    "sweep": sweep_figures,
    "sanitizers": sanitizers,
    "random": random_cases,
}


def refreshed(page: Path) -> str:
    return BLOCK.sub(lambda found: f"{found[1]}\n{BLOCKS[found[2]]()}\n{found[3]}", page.read_text())


if __name__ == "__main__":
    for page in PAGES:
        results.write_whole(page, refreshed(page))
