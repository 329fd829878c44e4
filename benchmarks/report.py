"""Remake the figures and plots of docs/performance.md and the README from the stored runs."""

import contextlib
import json
import math
import re
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.lapack_ratios import THRESHOLD
from benchmarks.peers import OURS

ROOT = Path(__file__).parent.parent
HEADINGS = ("Work", "clblas_py", "Peer", "Ratio", "Target", "Error, ours and peer's", "Other peers")

# The rows of the summary, and the families in each.
GROUPS = {
    "Compiled programs": ("programs", "linalg programs"),
    "Ordinary programs, unchanged": ("ordinary programs",),
    "NPBench, unchanged": ("NPBench kernels",),
    "NPBench's loops of small steps": ("small NPBench kernels",),
    "Compiled steps on small arrays": ("small steps",),
    "Small calls at new shapes": ("new shapes",),
    "Everyday layouts": ("layouts",),
    "NumPy's other functions": ("other functions",),
    "Chains with no decorator": ("chains",),
    "Square products": ("gemm",),
    "float32 products of awkward data": ("kinds of data",),
    "float32 products of other shapes": ("drawn gemm shapes", "chosen gemm shapes"),
    "float64 products of other shapes": ("drawn float64 shapes",),
    "float64 products forced through int8": ("int8",),
    "The rest of level 3": ("level 3",),
    "Levels 1 and 2, and sums": ("level 1", "level 2"),
    "`gemv` and `axpy` on operands of 1 GiB": ("beyond the cache",),
    "Solvers and decompositions": ("linalg", "float64 solves"),
    "The same on stacks": ("linalg stacks",),
    "The same in float64, of order 100 to 1500": ("drawn matrices",),
    "`eig` and `expm`": ("general",),
    "Sparse products": ("sparse matrices",),
    "Conjugate gradients": ("Krylov",),
    "Products without NVIDIA's features": ("drawn portable shapes",),
    "Factorizations without them": ("portable linalg",),
    "FFTs and cosine transforms": ("FFT", "FFT shapes", "rfft shapes"),
    "Sorting, scans and random numbers": ("functions",),
    "Small calls": ("small calls",),
    "Your own kernels": ("kernels",),
    "Their checks of indices": ("checked calls",),
    "Copies, and NumPy in and out": ("transfers",),
}

# A family whose name ends in one of these words has its mean reported.
_JUDGED_AS_A_WHOLE = ("shapes", "calls", "data", "stacks", "solves", "layouts", "NPBench kernels")
_JUDGED_AS_A_WHOLE += ("ordinary programs", "other functions", "matrices", "portable linalg")

Record = dict[str, Any]


def ratios(case: Record) -> dict[str, float]:
    """Our speed as a multiple of each peer's."""
    results = case["results"]
    ours = results[OURS]["seconds"]
    return {name: result["seconds"] / ours for name, result in results.items() if name != OURS}


def _first_ratio(case: Record) -> float:
    return next(iter(ratios(case).values()))


def _meets_target(case: Record) -> bool:
    return round(_first_ratio(case), 2) >= case["target"]


def _speed(case: Record, name: str) -> str:
    seconds = case["results"][name]["seconds"]
    if case["unit"] == "ms":
        return f"{seconds * 1e3:,.{1 + (seconds < 0.01)}f} ms"
    if seconds < 5e-5 or case["family"] in ("small calls", "small steps", "new shapes", "programs"):
        return f"{seconds * 1e6:,.1f} µs"
    speed = case["work"] / seconds
    return f"{speed:,.{int(speed < 10)}f} {case['unit']}"


def row(case: Record) -> tuple[str, ...]:
    compared = [result for name, result in case["results"].items() if name != "device copy"]
    errors = ", ".join(f"{result['error']:.1e}" for result in compared[:2])
    failed = [f"{name} failed" for name in case.get("failed peers", ())]
    if not ratios(case):
        return case["name"], _speed(case, OURS), "", "", "", errors, ", ".join(failed)
    (peer, ratio), *others = ratios(case).items()
    target = case["target"]
    return (
        case["name"],
        _speed(case, OURS),
        f"{peer} {_speed(case, peer)}",
        f"**{ratio:.2f}**",
        "" if target is None else f"{target}{'' if _meets_target(case) else ', missed'}",
        errors,
        ", ".join([*(f"{ratio:.1f} x {name}" for name, ratio in others), *failed]),
    )


def _test_ratio(ratio: float) -> str:
    return "fails" if math.isinf(ratio) else f"{ratio:,.{1 + (ratio < 1)}f}"


def accuracy_row(record: Record) -> tuple[str, ...]:
    def cell(ratio: float, kind: str, n: int) -> str:
        return f"{_test_ratio(ratio)} ({kind}, {n})"

    return record["name"], *(
        cell(*worst[key]) if key in worst else ""
        for key in ("residual", "orthogonality")
        for worst in record["results"].values()
    )


# The lists in a run, and how to show a record of each.
SECTIONS = {
    "startup": lambda record: (record["name"],),
    "cases": row,
    "ratios": accuracy_row,
    "failures": lambda record: (record["name"], record["error"]),
}


def _markdown(lines: list[tuple[str, ...]]) -> str:
    headings, *rows = lines
    return "\n".join(
        f"| {' | '.join(cells)} |" for cells in (headings, ["---"] * len(headings), *rows)
    )


def _listed(run: Record) -> list[Record]:
    """Drawn shapes are too many to list, and the portable path has a table of its own."""
    return [case for case in run["cases"] if not case["family"].startswith(("drawn", "portable"))]


def _rows(cases: list[Record]) -> str:
    rows = [row(case) for case in cases]
    used = [column for column in range(len(HEADINGS)) if any(cells[column] for cells in rows)]
    return _markdown([tuple(cells[column] for column in used) for cells in (HEADINGS, *rows)])


def table(run: Record) -> str:
    versions = {result["version"] for case in run["cases"] for result in case["results"].values()}
    caption = f"{run['device']}, {run['compute_units']} compute units, {run['date']}."
    body = _rows(_listed(run))
    if portable := _family(run, "portable linalg"):
        body += f"\n\nWith NVIDIA's features turned off, as on other GPUs:\n\n{_rows(portable)}"
    remarks = _failures(run) + _means(run) + _accuracy(run) + _memory(run) + _startup(run)
    return f"{caption} {'; '.join(sorted(versions))}.\n\n{body}{remarks}"


def _failures(run: Record) -> str:
    return "".join(f"\n\n{each['name']} failed: `{each['error']}`" for each in run["failures"])


def _accuracy(run: Record) -> str:
    if not run["ratios"]:
        return ""
    sizes, (_, peer) = (run["ratios"][0][key] for key in ("sizes", "results"))
    headings = ("Routine", "Residual", f"{peer}'s", "Orthogonality", f"{peer}'s")
    return (
        f"\n\nThese are LAPACK's worst test ratios at sizes {', '.join(map(str, sizes))}, each "
        f"with the kind of matrix and the size that gave it. A ratio under {THRESHOLD} passes."
        f"\n\n{_markdown([headings, *map(accuracy_row, run['ratios'])])}"
    )


def _startup(run: Record) -> str:
    if not run["startup"]:
        return ""
    (startup,) = run["startup"]
    imported, first = startup["import"], startup["first saxpy"]
    ffts, new = startup["first fft"], startup["new driver"]
    steps = {
        name.replace("_", " "): "{:.1f}, {:.1f}".format(*seconds)
        for name, seconds in startup["first step"].items()
    }
    return (
        f"\n\nImporting the package adds {imported:.2f} s to importing NumPy (target 0.3). A new "
        f"process with a warm cache has its first `saxpy` result after {first:.2f} s (target 1). "
        f"With a driver that is new, and so is checked first, that takes {new:.1f} s."
        f"{_first_script(startup)}"
        f"\n\n| First `fft` of length | {' | '.join(ffts)} |\n| --- |{' --- |' * len(ffts)}\n"
        f"| Seconds | {' | '.join(f'{seconds:.1f}' for seconds in ffts.values())} |"
        f"\n\n| First step of | {' | '.join(steps)} |\n| --- |{' --- |' * len(steps)}\n"
        f"| Seconds, compiled and plain | {' | '.join(steps.values())} |"
    )


def _first_script(startup: Record) -> str:
    (cold, builds), (warm, _) = startup["first script"]
    return (
        f" A script of maps, reductions, gathers and dots on small arrays takes {cold:.1f} s with "
        f"empty caches, for {builds} build{'s' * (builds > 1)}, and {warm:.2f} s in a second "
        "process."
    )


def _memory(run: Record) -> str:
    peaks = []
    for case in run["cases"]:
        if "bytes" in case["results"][OURS]:
            tenfold, usual = (result["bytes"] / 2**20 for result in case["results"].values())
            peaks.append(f"{case['name'].split(',')[0]} from {usual:,.2f} to {tenfold:,.2f} MiB")
    sentence = "At ten times the size, the device memory that a call takes grows: "
    return f"\n\n{sentence}{'; '.join(peaks)}." if peaks else ""


def _means(run: Record) -> str:
    families: dict[str, list[tuple[float, str]]] = {}
    for case in run["cases"]:
        if case["family"].endswith(_JUDGED_AS_A_WHOLE) and ratios(case):
            families.setdefault(case["family"], []).append((_first_ratio(case), case["name"]))
    paragraphs = []
    for family, rows in families.items():
        if len(rows) == 1:
            continue
        values = sorted(ratio for ratio, _ in rows)
        tenth = f", and the 10th percentile {values[len(values) // 10]:.2f}" * (len(values) >= 20)
        paragraphs.append(
            f"\n\nThe geometric mean over the {len(rows)} {family} is "
            f"**{statistics.geometric_mean(values):.2f}**{tenth}. "
            "The worst is {:.2f} ({}), and the best {:.2f} ({}).".format(*min(rows), *max(rows))
        )
    return "".join(paragraphs)


def _family(run: Record, *families: str) -> list[Record]:
    return [case for case in run["cases"] if case["family"] in families and ratios(case)]


def _mean(cases: list[Record]) -> float:
    return statistics.geometric_mean(_first_ratio(case) for case in cases)


def _summary_cells(cases: list[Record]) -> tuple[str, ...]:
    if not cases:
        return "", "", ""
    values = [_first_ratio(case) for case in cases]
    peers = dict.fromkeys(next(iter(ratios(case))).split(" via ")[0] for case in cases)
    spread = f" ({min(values):.2f} to {max(values):.2f})" * (len(cases) > 1)
    met = [_meets_target(case) for case in cases if case["target"] is not None]
    return (
        f"**{_mean(cases):.2f}**{spread}",
        ", ".join(peers),
        f"{sum(met)} of {len(met)}" * bool(met),
    )


def _worst_test_ratio(run: Record, peer: str) -> str:
    worst = max(entry[0] for each in run["ratios"] for entry in each["results"][peer].values())
    return f"{'infinite' if math.isinf(worst) else _test_ratio(worst)} for {peer}"


def summary(gpu: Record, cpu: Record) -> str:
    lines = [("Work", *("GPU", "Peers", "Targets met"), *("CPU", "Peers", "Targets met"))]
    for title, families in GROUPS.items():
        cells = [cell for run in (gpu, cpu) for cell in _summary_cells(_family(run, *families))]
        lines += [(title, *cells)] * any(cells)
    remarks = [f"The GPU is an {gpu['device']}, and the CPU has {cpu['compute_units']} cores."]
    for name, run in {"GPU": gpu, "CPU": cpu}.items():
        if run["ratios"]:
            worst = (_worst_test_ratio(run, peer) for peer in run["ratios"][0]["results"])
            remarks.append(f"On the {name}, LAPACK's worst test ratio is {' and '.join(worst)}.")
        if run["failures"]:
            remarks.append(f"Cases that failed on the {name}: {len(run['failures'])}.")
    return f"{_markdown(lines)}\n\n{' '.join(remarks)}"


def headline(gpu: Record, cpu: Record) -> str:
    """The README's figures. One whose cases were not measured is left out."""

    def figures(chosen: dict[str, list[Record]]) -> str:
        return ", ".join(text.format(_mean(cases)) for text, cases in chosen.items() if cases)

    large = [case for case in _family(gpu, "gemm") if case["name"] == "sgemm 8192"]
    on_gpu = {
        "a large `sgemm` runs at {:.1f} times cuBLAS's speed": large,
        "shapes drawn at random at {:.1f}": _family(gpu, "drawn gemm shapes"),
        "FFTs at {:.1f} times cuFFT's": [
            case for case in _family(gpu, "FFT", "rfft shapes") if "cuFFT" in ratios(case)
        ],
        "large solvers and decompositions at {:.1f} times cuSOLVER's": _family(
            gpu, *GROUPS["Solvers and decompositions"]
        ),
        "and those of order 100 to 1500, SVDs aside, at {:.1f}": [
            case for case in _family(gpu, "drawn matrices") if not case["name"].startswith("svd")
        ],
    }
    on_cpu = {
        "square products run at {:.1f} times the speed of SciPy or NumPy": _family(cpu, "gemm"),
        "`gemv` at {:.1f}": _family(cpu, "level 2"),
        "FFTs at {:.1f}": _family(cpu, "FFT shapes"),
        "large solvers and decompositions at {:.1f}": _family(cpu, "linalg"),
        "and those of order 100 to 1500 at {:.1f}": _family(cpu, "drawn matrices"),
    }
    return (
        f"On an {gpu['device']}, {figures(on_gpu)}.\n"
        f"On {cpu['compute_units']} CPU cores, {figures(on_cpu)}."
    )


def waves(gpu: Record, cpu: Record) -> str:
    """What the README's first program gains, on each device that has run it."""
    places = {f"an {gpu['device']}": gpu, f"{cpu['compute_units']} CPU cores": cpu}
    sentences = []
    for place, run in places.items():
        for case in _family(run, "README"):
            times = {name: f"{each['seconds']:.2g} s" for name, each in case["results"].items()}
            ours = f"Once its kernels are built it takes {times.pop(OURS)} on {place}"
            peers = " and ".join(f"{name} takes {time}" for name, time in times.items())
            sentences.append(f"{ours}, where {peers}.")
    return "\n".join(sentences)


@contextlib.contextmanager
def _chart(path: Path, title: str, labels: list[str], row_inches: float) -> Iterator[Any]:
    """Axes for ratios, with a row for each label. They are saved at the end."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1 + row_inches * len(labels)), layout="constrained")
    axes = figure.subplots()
    yield axes
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(labels)), labels, fontsize=8)
    axes.set(title=title, xlabel="speed as a multiple of the peer's")
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.margins(x=0.08)
    figure.savefig(path, dpi=100)


def plot(run: Record, path: Path) -> None:
    cases = [case for case in _listed(run) if ratios(case)]
    labels = [f"{case['name']} / {next(iter(ratios(case)))}" for case in cases]
    values = [*map(_first_ratio, cases)]
    with _chart(path, run["device"], labels, 0.22) as axes:
        colours = ["C0" if value >= 1 else "C7" for value in values]
        bars = axes.barh(range(len(cases)), values, color=colours)
        axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)


def plot_programs(run: Record, path: Path) -> None:
    """Each program has a bar for each way of running it on NVIDIA's libraries."""
    cases = _family(run, *GROUPS["Compiled programs"])
    peers = {"CuPy": "CuPy, unfused", "cupy.fuse": "cupy.fuse", "torch graph": "torch's CUDA graph"}
    title = f"Programs on an {run['device']}"
    with _chart(path, title, [case["name"] for case in cases], 0.45) as axes:
        for shift, (peer, label) in enumerate(peers.items(), -1):
            values = {i: ratios(case)[peer] for i, case in enumerate(cases) if peer in ratios(case)}
            places = [i + 0.28 * shift for i in values]
            bars = axes.barh(places, [*values.values()], 0.28, label=label)
            axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=7)
        axes.legend(loc="lower right", fontsize=8)


def stored_runs() -> dict[str, Record]:
    folder = ROOT / "benchmarks" / "results"
    return {path.stem: json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))}


def pages(runs: dict[str, Record]) -> dict[Path, str]:
    """Each page, with new text between `<!-- name -->` and `<!-- end -->` for every name."""
    pair = runs["gpu"], runs["cpu"]
    sections = {"summary": summary(*pair), "headline": headline(*pair), "waves": waves(*pair)}
    for name, run in runs.items():
        sections[name] = f"{table(run)}\n\n![Speed on {run['device']}](performance-{name}.png)"

    def fill(found: re.Match[str]) -> str:
        return f"<!-- {found[1]} -->\n{sections[found[1]]}\n<!-- end -->"

    markers = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    paths = (ROOT / "README.md", ROOT / "docs" / "performance.md")
    return {path: markers.sub(fill, path.read_text(encoding="utf-8")) for path in paths}


def main() -> None:
    runs = stored_runs()
    for path, text in pages(runs).items():
        path.write_text(text, encoding="utf-8")
    for name, run in runs.items():
        plot(run, ROOT / "docs" / f"performance-{name}.png")
    plot_programs(runs["gpu"], ROOT / "docs" / "performance-programs.png")


if __name__ == "__main__":
    main()
