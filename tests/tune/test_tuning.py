"""Stored tunings, the search that makes them, and every candidate that it may pick."""

import functools
import json
import multiprocessing
import re
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas, cli, fft
from clblas_py.ops import elementwise
from clblas_py.ops.level3 import cpu, gemm, tensor, tiled
from clblas_py.runtime.dtypes import COMPLEX64, COMPLEX128, FLOAT32
from clblas_py.runtime.programs.launch import recording_sources
from clblas_py.runtime.programs.program import forget_plans
from clblas_py.runtime.tuning import files
from clblas_py.runtime.tuning.choice import Winner, describe, recording_choices
from clblas_py.tune import search, workloads
from tests.ops.test_fft_kernels import check_plan_fits
from tests.support.checks import (
    ROOT,
    assert_equal,
    integers,
    random,
    relative_error,
    roundoff,
    run_python,
)
from tests.support.forcing import dense_problem
from tests.support.hardware import H100, SMALL_GPU
from tests.support.toys import Toy, toy

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TOYS = [Toy(name) for name in ("default", "own", "same device", "same architecture")]


@pytest.fixture
def path(tmp_path, monkeypatch):
    """The device's own file, in an empty cache. No tunings ship."""
    device = clb.current_device()
    proofs = files.cache_directory() / "proven"
    if proofs.exists():
        (tmp_path / "proven").symlink_to(proofs)
    monkeypatch.setenv("CLBLAS_PY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(files, "SHIPPED", tmp_path / "shipped")
    device.tuning_path.parent.mkdir()
    return device.tuning_path


def reopened():
    """The device as a new process would see it."""
    return clb.Device(clb.current_device().handle)


def store(path, behaviours, **stamp):
    entries = {key: {"config": {"behaviour": name}} for key, name in behaviours.items()}
    replace(clb.current_device().blank_tuning, entries=entries, **stamp).write(path)


def stored(path):
    entries = json.loads(path.read_text())["slots"]
    return {key: entry["config"]["behaviour"] for key, entry in entries.items()}


def picks(specs, keys):
    return [specs.preferred(key, TOYS).behaviour for key in keys]


def test_entries_fall_back_from_device_to_architecture_to_default(path):
    assert picks(reopened().specs, "a") == ["default"]
    store(path, {"a": "own"})
    store(files.SHIPPED / "3.json", dict.fromkeys("ab", "same device"), driver="old")
    store(files.SHIPPED / "2.json", dict.fromkeys("abc", "same architecture"), device="sibling")
    store(files.SHIPPED / "1.json", dict.fromkeys("abcd", "own"), device="x", architecture="y")
    specs = reopened().specs
    assert picks(specs, "abcd") == ["own", "same device", "same architecture", "default"]
    assert hash(specs) == hash(reopened().specs)


@pytest.mark.parametrize(
    ("specs", "name", "architecture"),
    [
        (H100, "NVIDIA H200", "sm_90"),
        (SMALL_GPU, "gfx90a:sramecc+:xnack-", "gfx90a"),
        (SMALL_GPU, "Apple M2", "Apple M2"),
        (replace(SMALL_GPU, kind="cpu", vector_bytes=64), "Xeon", "cpu_512"),
    ],
)
def test_architectures(specs, name, architecture):
    device = clb.Device(clb.current_device().handle, specs)
    device.name = name
    assert device.architecture == architecture


def test_a_stale_entry_warns_once_unless_it_need_not_fit(path):
    store(path, {"a": "removed"})
    store(files.SHIPPED / "1.json", {"a": "same device", "b": "too large"})
    specs = reopened().specs
    assert picks(specs.halved(), "a") + picks(specs, "b") == ["same device", "default"]
    with pytest.warns(RuntimeWarning, match="stale entry 'a'") as caught:
        assert picks(specs, "aa") == ["same device"] * 2
    assert len(caught) == 1


def test_another_drivers_file_is_stale(path):
    store(path, {"a": "own"}, driver="old")
    with pytest.warns(RuntimeWarning, match="stale tuning .* with old, not"):
        assert picks(reopened().specs, "a") == ["default"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-20],
        lambda text: "",
        lambda text: "[]",
        lambda text: "[" * 100_000,
        lambda text: "\xff" + text,
        lambda text: json.dumps(json.loads(text) | {"slots": []}),
        lambda text: json.dumps(json.loads(text) | {"version": "1"}),
        lambda text: json.dumps(json.loads(text) | {"driver": None}),
    ],
)
def test_a_damaged_file_is_ignored(path, damage):
    store(path, {"a": "own"})
    path.write_text(damage(path.read_text()), encoding="latin-1")
    with pytest.warns(RuntimeWarning, match="damaged tuning"):
        assert picks(reopened().specs, "a") == ["default"]


@pytest.mark.parametrize("entry", [None, {}, {"config": "own"}])
def test_a_damaged_entry_spares_the_others(path, entry):
    store(path, {"a": "own"})
    content = json.loads(path.read_text())
    content["slots"]["b"] = entry
    path.write_text(json.dumps(content))
    with pytest.warns(RuntimeWarning, match=r"damaged entries \['b'\]"):
        assert picks(reopened().specs, "ab") == ["own", "default"]


def test_a_newer_file_is_ignored_and_left_alone(path, capsys):
    path.write_text('{"version": 99}')
    with pytest.warns(RuntimeWarning, match="has format 99"):
        device = clb.Device(clb.current_device().handle, reopened().specs)
    assert picks(device.specs, "a") == ["default"]
    with clb.use_device(device):
        assert cli.main(["tune"]) == 1
    assert "Upgrade clblas_py, or delete the file" in capsys.readouterr().err
    assert path.read_text() == '{"version": 99}'


def test_a_version_1_file_opens_whole_after_a_field_is_added():
    @dataclass(frozen=True)
    class Tile:
        sides: tuple
        staged: bool
        added: int = 1

    @dataclass(frozen=True)
    class Nested:
        name: str
        tile: Tile

    blank = files.Tuning("Example GPU", "sm_90", "Example Platform 1.0")
    own = files.read_own(blank, ROOT / "tests" / "data" / "tuning-version-1.json")
    specs = replace(H100, winners=tuple(own.winners("frozen")))
    tiles = [Tile((64, 64), True), Tile((64, 128), True, added=2), Tile((64, 128), True)]
    assert specs.preferred("toy nested", [Nested("wide", tile) for tile in tiles]).tile is tiles[2]
    assert elementwise.choose(specs, FLOAT32) == elementwise.Config(False, 128, 8)


def gemm_candidates(key):
    match key.split():
        case ["gemm", "cpu", dtype]:
            return cpu.candidates(replace(H100, vector_bytes=32), np.dtype(dtype))
        case ["gemm", shape_class, dtype]:
            return tiled.candidates(H100, np.dtype(dtype), shape_class)
        case ["gemm", name, _, "size", size]:
            (format,) = (format for format in tensor.CANDIDATES if format.name == name)
            return tensor.CANDIDATES[format][int(size)]


@pytest.mark.parametrize(
    "file",
    [ROOT / "tests" / "data" / "tuning-version-1-gemm.json", *files.SHIPPED.glob("nvidia-h100*")],
    ids=["released", "shipped"],
)
def test_stored_gemm_entries_select_a_candidate_that_is_written_back_alike(file):
    content = json.loads(file.read_text())
    blank = files.Tuning(content["device"], content["architecture"], content["driver"])
    winners = files.read_own(blank, file).winners(str(file))
    assert len(winners) == len(content["slots"])
    specs = replace(H100, winners=tuple(winners))
    for key, config, _ in winners:
        if key.startswith("gemm"):
            written = describe(specs.preferred(key, gemm_candidates(key)))
            assert json.loads(written).items() >= json.loads(config).items()
    with recording_choices() as choices:
        for dtype in ("float16", "float32", "float64"):
            gemm.choose(specs, dense_problem(4096, 4096, 4096, dtype), None)
    assert len(choices.keys() & content["slots"].keys()) == 3


def test_shipped_files_are_sound():
    for file in files.SHIPPED.glob("*.json"):
        content = json.loads(file.read_text())
        blank = files.Tuning(content["device"], content["architecture"], content["driver"])
        assert files.read_own(blank, file).entries == content["slots"]


def test_a_stored_winner_reaches_the_kernel(path):
    def share_of_a_group():
        with clb.use_device(reopened()), recording_sources() as sources:
            assert_equal(blas.saxpy(2, [1, 2], [1, 1]), [3, 5])
        found = re.findall(r"#define GROUP_SIZE (\d+)\n#define ITEMS (\d+)\n", "".join(sources))
        return {int(size) * int(items) for size, items in found}

    with recording_choices() as choices:
        untuned = share_of_a_group()
    winner = choices["elementwise float32"].candidates[1]
    entries = {"elementwise float32": {"config": json.loads(describe(winner))}}
    replace(clb.current_device().blank_tuning, entries=entries).write(path)
    assert untuned != share_of_a_group() == {winner.group_size * winner.items}


def test_a_cache_that_cannot_be_written_stops_the_command_at_once(path, monkeypatch, capsys):
    path.touch()
    monkeypatch.setenv("CLBLAS_PY_CACHE_DIR", str(path / "cache"))
    assert cli.main(["tune"]) == 1
    output = capsys.readouterr()
    assert "Set CLBLAS_PY_CACHE_DIR" in output.err
    assert output.out == ""


@pytest.mark.parametrize("budget", ["0", "-1", "nan", "inf"])
def test_bad_budgets(budget, capsys):
    assert cli.main(["tune", "--budget", budget]) == 1
    assert "positive number of seconds" in capsys.readouterr().err


def test_a_simulator_is_not_tuned(simulator, capsys):
    assert cli.main(["tune"]) == 1
    assert "is a simulator" in capsys.readouterr().err


def test_the_budget_ends_even_a_hang(path, capsys):
    store(path, {"toy a": "own"})
    search.tune(reopened(), [toy("toy b", "hangs")], budget=1.5, time_limit=600)
    assert "The budget is spent" in capsys.readouterr().out
    assert stored(path) == {"toy a": "own"}
    assert not multiprocessing.active_children()


@pytest.mark.slow
def test_bad_candidates_are_dropped(path, capsys, monkeypatch, tmp_path):
    def poll_until_it_hangs(pipe, seconds):
        """The time limit passes only for the candidate that hangs, however slow the machine is."""
        while not poll(pipe, 0.01):
            if sign.exists():
                sign.unlink()
                return False
        return True

    sign, poll = tmp_path / "hanging", Connection.poll
    monkeypatch.setenv("TOY_HANGS", str(sign))
    monkeypatch.setattr(Connection, "poll", poll_until_it_hangs)
    bad = ["wrong", "writes nothing", "fails to build", "crashes", "hangs"]
    search.tune(reopened(), [toy("toy", "slow", *bad, "fast")], budget=3600, time_limit=6)
    assert stored(path) == {"toy": "fast"}
    reasons = ["result is wrong", "result is wrong", "undefined", "crashed", "more than 6 s"]
    dropped = [line for line in capsys.readouterr().out.splitlines() if "dropped" in line]
    for line, behaviour, reason in zip(dropped, bad, reasons, strict=True):
        assert behaviour in line
        assert reason in line


def test_nothing_is_stored_unless_the_default_was_measured(path):
    with pytest.raises(clb.DeviceError, match="nothing could be tuned"):
        search.tune(reopened(), [toy("toy", "wrong", "fast")], budget=300)
    assert not path.exists()


@pytest.mark.parametrize(("seconds", "winner"), [(0.98, "default"), (0.96, "challenger")])
def test_a_challenger_must_win_by_more_than_noise(seconds, winner):
    assert search._winner({"default": 1, "challenger": seconds}, "default") == winner


def test_an_interrupt_keeps_what_was_found_and_a_rerun_starts_with_the_rest(path, capsys):
    store(path, {"toy unreached": "own"})
    script = """if True:
        import signal, sys
        from clblas_py import cli
        from clblas_py.tune import workloads
        from tests.support.toys import toy
        signal.signal(signal.SIGINT, signal.default_int_handler)
        toys = [toy("toy a", "fast", "slow"), toy("toy b", "slow", "fast", "interrupts")]
        workloads.workloads_for = lambda device: toys
        sys.exit(cli.main(["tune"]))
    """
    result = run_python("-c", script)
    assert result.returncode == 130
    assert "Traceback" not in result.stderr
    assert stored(path) == {"toy unreached": "own", "toy a": "fast", "toy b": "fast"}

    search.tune(reopened(), [toy("toy a", "fast"), toy("toy b", "slow", "fast")], budget=300)
    output = capsys.readouterr().out
    assert output.index("toy b:") < output.index("toy a:")


@pytest.mark.parametrize("specs", [H100, replace(SMALL_GPU, memory_bytes=1 << 28, fp64=False)])
def test_workloads_fit_the_device(specs):
    found = workloads.workloads_for(clb.Device(clb.current_device().handle, specs))
    assert found[0].name.startswith("gemm float32")
    assert any("float64" in workload.name for workload in found) == specs.fp64
    for workload in found:
        dtype, *sizes = workload.prepare.args
        elements = sizes[0] * max(sizes[1:3], default=1)
        assert elements * dtype.itemsize <= specs.memory_bytes // 16


@pytest.mark.parametrize(
    "prepare",
    [
        functools.partial(workloads._gemm, FLOAT32, 40, 600, 50, None),
        functools.partial(workloads._elementwise, FLOAT32, 8192),
        functools.partial(workloads._reduction, FLOAT32, 8192),
        functools.partial(workloads._fft, COMPLEX64, 8192),
    ],
)
def test_a_workload_tells_right_from_nearly_right(prepare):
    for step in prepare():
        out = clb.full(step.shape, step.initial, step.dtype)
        step.run(out)
        assert step.is_right(out.get())
        assert not step.is_right(np.asarray(out.get() * 1.001))


def forcing_each(specs, key, ask):
    """The specs that force each candidate that `ask(specs)` has for the tuning key."""
    with recording_choices() as choices:
        ask(specs)
    configs = dict.fromkeys(map(describe, choices[key].candidates))
    assert len(configs) > 1
    return [replace(specs, winners=(Winner(key, config, "forced"),)) for config in configs]


def check_elementwise(size):
    x = integers(size)
    assert_equal(blas.axpy(2, x, x.copy()), 3 * x)


def check_reduction(size):
    x = integers((size // 100, 103))
    for axis in (0, 1):
        assert_equal(clb.sum(x, axis), x.sum(axis))


def check_fft(size):
    x = random((9, 256), "complex64")
    assert relative_error(fft.fft(x), np.fft.fft(x.astype(complex))) < 6 * roundoff("float32")


@pytest.mark.parametrize(
    ("key", "check"),
    [
        ("elementwise float32", check_elementwise),
        ("reduction float32", check_reduction),
        ("fft complex64", check_fft),
    ],
)
@pytest.mark.slow
def test_every_candidate(device, key, check):
    def run(specs):
        device.specs = specs  # a new Device would make Oclgrind truncate its log
        forget_plans()
        check(5001 if device.kind == "simulator" else 300_001)

    original = device.specs
    try:
        for specs in forcing_each(original, key, run):
            run(specs)
    finally:
        device.specs = original
        forget_plans()


@pytest.mark.parametrize("specs", [H100, replace(H100, local_bytes=224 << 10), SMALL_GPU])
@pytest.mark.parametrize("dtype", [COMPLEX64, COMPLEX128])
def test_every_fft_candidate_fits_at_every_length(specs, dtype):
    def check(specs):
        for length in (1 << bits for bits in range(25)):
            check_plan_fits(specs, dtype, length)

    for forced in forcing_each(specs, f"fft {dtype}", check):
        check(forced)
