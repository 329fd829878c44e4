"""The benchmark: its command, its checks of results, and the pages that are made from it."""

import functools
import json
import math
from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg

import clblas_py as clb
from benchmarks import (
    cases,
    fused_programs,
    lapack_ratios,
    linalg,
    linalg_accuracy,
    measure,
    programs,
    report,
    transfers,
)
from benchmarks.peers import OURS
from tests.support.checks import relative_error, roundoff, run_python

ROUTINES = ("cholesky", "solve", "inv", "qr", "eigh", "svd")
# Two cases, of which the first gives a wrong result.
TOY_RUN = """
import dataclasses, runpy
from benchmarks import cases
good = cases.axpy("good", 1024, 1, {"NumPy": lambda _, x, y: y + x / 2})
bad = dataclasses.replace(good, name="bad", calls={"clblas_py": lambda _, x, y: x})
cases.cpu_cases = cases.gpu_cases = lambda seed: [bad, good]
runpy.run_module("benchmarks")
"""


def parts_of(result):
    return list(result) if isinstance(result, tuple) else [result]


@pytest.mark.slow
def test_command(tmp_path):
    only = "sdot" if clb.current_device().kind == "cpu" else "one call"
    result = run_python("-m", "benchmarks", "--only", only, "--output", tmp_path / "run.json")
    assert result.returncode == 0, result.stderr
    (case,) = json.loads((tmp_path / "run.json").read_text())["cases"]
    assert case["results"][OURS]["error"] < 1e-5
    assert len(report.ratios(case)) == 1


@pytest.mark.slow
def test_a_failure_or_a_later_part_loses_no_other_case(tmp_path):
    output = tmp_path / "run.json"
    for arguments in (("--family", "level 1"), ("--only", "bad", "--keep")):
        result = run_python("-c", TOY_RUN, "--output", output, *arguments)
        assert result.returncode == 1, result.stderr
        run = json.loads(output.read_text())
        assert [case["name"] for case in run["cases"]] == ["good"]
        assert "bad failed: `ArithmeticError" in report.table(run)


def test_a_peer_that_fails_is_named_and_the_fastest_comes_first(monkeypatch):
    monkeypatch.setattr(measure, "REST_SECONDS", 0)
    monkeypatch.setattr(measure, "LONG_SECONDS", 0)
    fast = linalg.on_xp("inv")
    calls = {
        OURS: lambda _, a: np.linalg.inv(np.asarray(a)),
        "usual size": lambda _, a: 1 / 0,
        "SciPy": lambda _, a: [fast(np, a) for _ in range(1000)][-1],
        "NumPy": fast,
    }
    record = measure.measure(replace(linalg.routine(True, "inv", (8,), 1), calls=calls))
    assert list(report.ratios(record)) == ["NumPy", "SciPy"]
    assert "usual size failed" in report.row(record)[-1]


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        *((name, shape) for name in ROUTINES for shape in ((70,), (50, 8, 8))),
        *((name, (300, 20)) for name in ("qr", "svdvals", "lstsq")),
        ("eigvalsh", (70,)),
    ],
)
def test_a_residual_tells_right_from_wrong(name, shape):
    case = linalg.routine(False, name, shape, None)
    inputs = case.inputs()
    result = case.calls["NumPy"](np, *inputs)
    assert case.residual(np.asarray, result, *inputs) < case.tolerance
    for part in parts_of(result)[: 1 if name == "lstsq" else None]:
        part += 0.01
        assert case.residual(np.asarray, result, *inputs) > case.tolerance
        part -= 0.01


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("routine", linalg_accuracy.KINDS)
def test_lapack_passes_its_ratios_and_wrong_results_do_not(routine, dtype):
    def worst(operands, parts):
        return max(getattr(lapack_ratios, routine)(*operands, *parts).values())

    for kind, make in linalg_accuracy.KINDS[routine].items():
        a = make(20, 20, dtype, 0)
        operands = (a, lapack_ratios.right_hand_sides(a)) if routine == "solve" else (a,)
        parts = parts_of(getattr(np.linalg, routine)(*operands))
        assert worst(operands, parts) < lapack_ratios.THRESHOLD, kind
        assert worst(operands, [part * np.nan for part in parts]) == math.inf, kind
        assert worst(operands, [part * 1.01 for part in parts]) > lapack_ratios.THRESHOLD, kind


def test_the_gaussian_process_has_the_mean_that_is_expected():
    case = linalg.process(False, 200, None)
    inputs = case.inputs()
    mean, variance = linalg.gaussian_process(np, scipy.linalg.solve_triangular, *inputs)
    np.testing.assert_allclose(mean, case.exact(*inputs), atol=case.tolerance)
    assert ((variance > 0) & (variance < 1)).all()


@pytest.mark.parametrize(
    "program", [x for x in programs.PROGRAMS if hasattr(fused_programs, x.__name__)]
)
def test_a_step_that_is_fused_by_hand_is_the_same_step(monkeypatch, program):
    monkeypatch.setattr(np, "fuse", lambda kernel_name: lambda chain: chain, raising=False)
    inputs, terms = programs.PROGRAMS[program]
    operands = inputs(16)
    results = getattr(fused_programs, program.__name__)(np, *operands)
    for result, expected in zip(results, program(np, *operands), strict=True):
        assert result.dtype == expected.dtype
        assert relative_error(result, expected) < roundoff("float32") * math.sqrt(terms(16))


@pytest.mark.parametrize("known", [cases.gpu_cases, cases.cpu_cases])
def test_cases_have_names_of_their_own_and_a_place_in_the_summary(known):
    keys = [(case.family, case.name) for case in known()]
    assert len(set(keys)) == len(keys)
    assert {family for family, _ in keys} <= {"growth", "sizes"}.union(*report.GROUPS.values())


def test_ten_calls_of_the_usual_size_are_all_made():
    case = next(transfers.growth_cases(16))
    operands, connection = map(clb.asarray, case.inputs()), clb.current_device().connect()
    launches = connection.launches
    case.calls["usual size"](clb, *operands).get()
    assert connection.launches - launches >= 10


def test_memory_counts_a_result_that_is_recorded_or_replayed():
    x = clb.asarray(np.ones((64, 64), np.float32))
    for _ in range(4):
        assert measure._peak_bytes(lambda: x + x) >= x.nbytes


def test_published_figures_come_from_the_stored_runs():
    runs = report.stored_runs()
    pages = report.pages(runs)
    for path, text in pages.items():
        assert path.read_text(encoding="utf-8") == text
    for section in (
        report.summary(runs["gpu"], runs["cpu"]),
        report.headline(runs["gpu"], runs["cpu"]),
        *map(report.table, runs.values()),
    ):
        assert section in "".join(pages.values())


@pytest.mark.parametrize("program", programs.PROGRAMS)
def test_each_program_is_replayed(simulator, capsys, program):
    operands = map(clb.asarray, programs.PROGRAMS[program][0](8))
    clb.compile(functools.partial(program, programs.ON_ARRAYS)).describe(*operands)
    assert capsys.readouterr().out.startswith("The call is replayed.")
