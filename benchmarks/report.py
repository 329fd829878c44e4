"""Remake the tables and plots of docs/performance.md from benchmarks/results/*.json."""

import json
import re
import statistics
from pathlib import Path
from typing import Any

from benchmarks.peers import OURS

ROOT = Path(__file__).parent.parent
HEADINGS = ("Work", "clblas_py", "Peer", "Ratio", "Target", "Error, ours and peer's", "Other peers")

HEADLINES = (
    *("vorticity 512, one step", "vorticity 4096, one step", "network 8192, one step"),
    "conjugate gradients 1024, one step",
    *("sgemm 4096", "sgemm 8192", "sgemm 4096, sharp softmax", "sgemm 4096, one-hot"),
    *("hgemm 8192", "cgemm 4096", "dgemm 4096", "ssyrk 8192"),
    *("strsm 8192", "saxpy 2^28", "fft 16384 x 2^12", "fft 1024 x 2^16", "fft 16372 x 4099"),
    *(
        "rfftn 4096^2",
        "x[1:] = 0 on 64 x 64",
        "convolve 16384 x 3841 with 256",
        "sgemm 8192, NumPy in and out",
    ),
)

Record = dict[str, Any]


def ratios(case: Record) -> dict[str, float]:
    """Our speed as a multiple of each peer's."""
    results = case["results"]
    ours = results[OURS]["seconds"]
    return {name: result["seconds"] / ours for name, result in results.items() if name != OURS}


def _speed(case: Record, name: str) -> str:
    seconds = case["results"][name]["seconds"]
    if seconds < 5e-5 or case["family"] in ("small calls", "programs"):
        return f"{seconds * 1e6:,.1f} µs"
    speed = case["work"] / seconds
    return f"{speed:,.{int(speed < 10)}f} {case['unit']}"


def row(case: Record) -> tuple[str, ...]:
    compared = [result for name, result in case["results"].items() if name != "device copy"]
    errors = ", ".join(f"{result['error']:.1e}" for result in compared[:2])
    if not ratios(case):
        return case["name"], _speed(case, OURS), "", "", "", errors, ""
    (peer, ratio), *others = ratios(case).items()
    target = case["target"]
    return (
        case["name"],
        _speed(case, OURS),
        f"{peer} {_speed(case, peer)}",
        f"**{ratio:.2f}**",
        "" if target is None else f"{target}{'' if round(ratio, 2) >= target else ', missed'}",
        errors,
        ", ".join(f"{ratio:.1f} x {name}" for name, ratio in others),
    )


def _listed(run: Record) -> list[Record]:
    """Drawn shapes are too many to list, and are only summed up."""
    return [case for case in run["cases"] if not case["family"].startswith("drawn")]


def table(run: Record) -> str:
    versions = {result["version"] for case in run["cases"] for result in case["results"].values()}
    caption = f"{run['device']}, {run['compute_units']} compute units, {run['date']}."
    rows = [row(case) for case in _listed(run)]
    used = [column for column in range(len(HEADINGS)) if any(cells[column] for cells in rows)]
    lines = [HEADINGS, ("---",) * len(HEADINGS), *rows]
    body = "\n".join(f"| {' | '.join(cells[column] for column in used)} |" for cells in lines)
    remarks = _means(run) + _memory(run) + _startup(run)
    return f"{caption} {'; '.join(sorted(versions))}.\n\n{body}{remarks}"


def _startup(run: Record) -> str:
    if "startup" not in run:
        return ""
    imported, first = run["startup"]["import"], run["startup"]["first saxpy"]
    ffts, new = run["startup"]["first fft"], run["startup"]["new driver"]
    steps = {
        name.replace("_", " "): "{:.1f}, {:.1f}".format(*seconds)
        for name, seconds in run["startup"]["first step"].items()
    }
    return (
        f"\n\nImporting the package adds {imported:.2f} s to importing NumPy (target 0.3). A new "
        f"process with a warm cache has its first `saxpy` result after {first:.2f} s (target 1). "
        f"With a driver that is new, and so is checked first, that takes {new:.1f} s."
        f"\n\n| First `fft` of length | {' | '.join(ffts)} |\n| --- |{' --- |' * len(ffts)}\n"
        f"| Seconds | {' | '.join(f'{seconds:.1f}' for seconds in ffts.values())} |"
        f"\n\n| First step of | {' | '.join(steps)} |\n| --- |{' --- |' * len(steps)}\n"
        f"| Seconds, compiled and plain | {' | '.join(steps.values())} |"
    )


def _memory(run: Record) -> str:
    peaks = []
    for case in run["cases"]:
        if case["family"] == "growth":
            tenfold, usual = (result["bytes"] / 2**20 for result in case["results"].values())
            peaks.append(f"{case['name'].split(',')[0]} from {usual:,.2f} to {tenfold:,.2f} MiB")
    sentence = "At ten times the size, the device memory that a call takes grows: "
    return f"\n\n{sentence}{'; '.join(peaks)}." if peaks else ""


def _means(run: Record) -> str:
    """A family whose name ends in "shapes", "calls" or "data" is judged as a whole."""
    families: dict[str, list[tuple[float, str]]] = {}
    for case in run["cases"]:
        if case["family"].endswith(("shapes", "calls", "data")) and ratios(case):
            ratio = next(iter(ratios(case).values()))
            families.setdefault(case["family"], []).append((ratio, case["name"]))
    paragraphs = []
    for family, rows in families.items():
        values = sorted(ratio for ratio, _ in rows)
        fifth = f", and the 5th percentile {values[len(values) // 20]:.2f}" * (len(values) >= 100)
        paragraphs.append(
            f"\n\nThe geometric mean over the {len(rows)} {family} is "
            f"**{statistics.geometric_mean(values):.2f}**{fifth}. "
            "The worst is {:.2f} ({}), and the best {:.2f} ({}).".format(*min(rows), *max(rows))
        )
    return "".join(paragraphs)


def plot(run: Record, path: Path, only: tuple[str, ...] = ()) -> None:
    from matplotlib.figure import Figure

    compared = [case for case in _listed(run) if ratios(case)]
    compared = [case for case in compared if not only or case["name"] in only]
    peers, values = zip(*(next(iter(ratios(case).items())) for case in compared), strict=True)
    labels = [f"{case['name']} / {peer}" for case, peer in zip(compared, peers, strict=True)]
    figure = Figure(figsize=(8, 1 + 0.22 * len(compared)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(labels, values, color=["C0" if value >= 1 else "C7" for value in values])
    axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(title=run["device"], xlabel="speed as a multiple of the peer's")
    axes.set_ylim(len(compared) - 0.4, -0.6)
    axes.margins(x=0.08)
    axes.tick_params(axis="y", labelsize=8)
    figure.savefig(path, dpi=100)


def filled(page: str, name: str, run: Record) -> str:
    """`page` with the table and plot of a run between the markers that bear its name."""
    section = f"{table(run)}\n\n![Speed on {run['device']}](performance-{name}.png)"
    markers = rf"(<!-- {name} -->\n).*?(<!-- end -->)"
    return re.sub(markers, lambda found: f"{found[1]}{section}\n{found[2]}", page, flags=re.DOTALL)


def main() -> None:
    page = ROOT / "docs" / "performance.md"
    text = page.read_text(encoding="utf-8")
    for path in sorted((ROOT / "benchmarks" / "results").glob("*.json")):
        run = json.loads(path.read_text())
        text = filled(text, path.stem, run)
        plot(run, page.with_name(f"performance-{path.stem}.png"))
        if path.stem == "gpu":
            plot(run, page.with_name("performance-headline.png"), HEADLINES)
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
