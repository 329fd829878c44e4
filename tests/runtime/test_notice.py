"""The line that is shown while a slow build holds a call up."""

import io
import sys
import threading

import pytest

import clblas_py as clb
from clblas_py.runtime.programs import builder, notice, program, user_program


class File(io.StringIO):
    def __init__(self):
        super().__init__()
        self.is_shown = threading.Event()

    def flush(self):
        self.is_shown.set()


class Terminal(File):
    def isatty(self):
        return True


class Notebook(File):
    __module__ = "ipykernel.iostream"


def ours(device):
    program.build(device, "common/probe")


def users(device):
    user_program.build_user_program(device, "kernel void f(global int *x) { *x = 1; }")


def notices():
    return [thread for thread in threading.enumerate() if thread.name == "clblas_py notice"]


@pytest.fixture
def device():
    """It has built nothing."""
    return clb.Device(clb.current_device().handle)


@pytest.fixture
def slow_builds(monkeypatch):
    """Each build lasts until the line is shown, if a thread is there to show it."""

    def slowly(compile):
        def wait_and_compile(*arguments):
            assert not notices() or sys.stderr.is_shown.wait(60)
            return compile(*arguments)

        return wait_and_compile

    monkeypatch.setenv("COLUMNS", "500")
    monkeypatch.setattr(notice, "_PATIENCE_SECONDS", 0)
    for module, name in ((program, "compile_source"), (user_program, "compile_with_signatures")):
        monkeypatch.setattr(module, name, slowly(getattr(module, name)))


@pytest.mark.parametrize("build", [ours, users])
@pytest.mark.parametrize("kind", [Terminal, Notebook])
def test_a_slow_build_shows_a_line_and_erases_it(device, slow_builds, monkeypatch, kind, build):
    monkeypatch.setattr(sys, "stderr", stream := kind())
    build(device)
    line = f"clblas_py: building kernels for {device.name}..."
    assert stream.getvalue() == f"\r{line}\r{' ' * len(line)}\r"
    assert not notices()


def test_a_failed_build_erases_a_line_that_fits_the_terminal(device, slow_builds, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    with pytest.raises(clb.KernelError):
        user_program.build_user_program(device, "not C")
    assert stream.getvalue() == f"\rclblas_py: building\r{' ' * 19}\r"
    assert not notices()


def test_a_file_gets_no_line(device, slow_builds, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := File())
    ours(device)
    assert stream.getvalue() == ""


def test_a_build_needs_no_stderr(device, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    ours(device)


def test_a_build_in_the_background_shows_no_line(device, slow_builds, monkeypatch):
    builder.wait()
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    assert builder.start(lambda: ours(device))
    builder.wait()
    assert stream.getvalue() == ""


def test_a_quick_build_shows_no_line(device, monkeypatch):
    monkeypatch.setattr(notice, "_PATIENCE_SECONDS", 3600)
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    ours(device)
    assert stream.getvalue() == ""
    assert not notices()
