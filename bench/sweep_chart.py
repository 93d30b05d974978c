"""Draws what row_sweep.py measured, as SVG."""

import math

from charts import OURS, PEER, WIDTH, line, svg, text

import results

SWEEP = results.FOLDER / "h100-rows.tsv"
LEFT, RIGHT, TOP, BOTTOM = 52, WIDTH - 16, 34, 230
WIDTH_POWERS = range(3, 23)  # of two
RATE_STEP = 500


def sweep_chart(op: str, rows: list[results.Row]) -> str:
    """The bytes that the op must move, over its time, against the width of a row."""
    most = (
        math.ceil(max(float(r["bytes"]) / float(r["floor_us"]) / 1000 for r in rows) / RATE_STEP) * RATE_STEP
    )

    def place(width: float, rate: float) -> tuple[float, float]:
        across = (math.log2(width) - WIDTH_POWERS[0]) / (len(WIDTH_POWERS) - 1)
        return LEFT + across * (RIGHT - LEFT), BOTTOM - rate / most * (BOTTOM - TOP)

    title = f"{op}: GB/s against the width of a row"
    parts = [text(8, 18, title, extra='font-weight="bold" font-size="14"')]
    for rate in range(0, most + 1, RATE_STEP):
        _, y = place(1, rate)
        parts += [line(LEFT, y, RIGHT, y), text(LEFT - 5, y + 4, f"{rate}", "end")]
    for power in WIDTH_POWERS[::3]:
        x, _ = place(2**power, 0)
        parts += [line(x, TOP, x, BOTTOM), text(x, BOTTOM + 16, f"{2**power:,}", "middle")]

    series = [("upwarp", "us", "rung", OURS), ("the fastest peer", "peer_us", "peer", PEER)]
    for number, (name, time, label, colour) in enumerate(series):
        timed = [row for row in rows if row[time]]
        points = [place(int(row["width"]), float(row["bytes"]) / float(row[time]) / 1000) for row in timed]
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        for row, (x, y) in zip(timed, points, strict=True):
            tip = f"<title>{row['case']}: {row[label]}</title>"
            parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}">{tip}</circle>')
        if timed:
            parts.append(text(LEFT + 90 * number, BOTTOM + 38, name, extra=f'fill="{colour}"'))
    return svg(WIDTH, BOTTOM + 48, title, parts)
