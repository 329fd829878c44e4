"""16 KB of local memory and groups of 64 are enough."""

import pytest

from tests.support.checks import run_python


@pytest.mark.slow
def test_a_small_device_gives_right_answers(simulator, tmp_path):
    log = tmp_path / "oclgrind.log"
    limits = {"OCLGRIND_LOCAL_MEM_SIZE": "16384", "OCLGRIND_MAX_WGSIZE": "64"}
    result = run_python("-m", "tests.support.small_device", OCLGRIND_LOG=str(log), **limits)
    assert result.returncode == 0, result.stderr
    assert log.read_text() == ""
