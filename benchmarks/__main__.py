"""Time the library beside each installed peer on the device in use, and write JSON."""

import argparse
import datetime
import json
import re
from pathlib import Path

from tqdm import tqdm

import clblas_py as clb
from benchmarks import cases, functions, report, startup
from benchmarks.measure import measure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--functions", action="store_true", help="time NumPy's functions instead")
    parser.add_argument("--output", type=Path, default=Path("benchmark.json"))
    arguments = parser.parse_args()

    device = clb.current_device()
    known = cases.cpu_cases() if device.kind == "cpu" else cases.gpu_cases()
    if arguments.functions:
        known = functions.cases(on_gpu=device.kind != "cpu")
    chosen = [case for case in known if re.search(arguments.only, case.name)]
    if not chosen:
        parser.error(f"no case matches {arguments.only!r}")
    run = {
        "device": device.name,
        "compute_units": device.specs.compute_units,
        "date": datetime.date.today().isoformat(),
        "cases": [],
    }
    if not arguments.only and not arguments.functions:
        run["startup"] = startup.measure()
    for case in tqdm(chosen, unit="case", disable=None):
        run["cases"].append(measure(case))
        tqdm.write(" | ".join(report.row(run["cases"][-1])))
        arguments.output.write_text(json.dumps(run, indent=1) + "\n")


main()
