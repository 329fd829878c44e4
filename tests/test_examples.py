"""The examples, run as a user would."""

import re
import runpy

import numpy as np
import pytest
from PIL import Image

from tests.support.checks import ROOT, run_python

pytestmark = pytest.mark.slow


def test_patch_pca(tmp_path):
    result = run_python(ROOT / "examples" / "patch_pca.py", "--stride", 8, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "4,392 patches" in result.stdout
    assert Image.open(tmp_path / "patch_pca.png").size == (1000, 520)


@pytest.mark.parametrize(
    ("shape", "dtype", "message"),
    [((40, 50, 4), "uint8", "Saved"), ((40, 50), "uint16", "Saved"), ((8, 50), "uint8", "smaller")],
)
def test_patch_pca_on_other_images(tmp_path, shape, dtype, message):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)
    Image.fromarray(pixels).save(tmp_path / "image.png")
    result = run_python(ROOT / "examples" / "patch_pca.py", "image.png", cwd=tmp_path)
    assert message in result.stdout + result.stderr
    assert "Traceback" not in result.stderr


def test_magnetostatics(tmp_path):
    result = run_python(ROOT / "examples" / "magnetostatics.py", "--size", 4, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "float32: demagnetizing factor 0.33333" in result.stdout
    assert "float64: demagnetizing factor 0.33333333333333" in result.stdout
    assert Image.open(tmp_path / "magnetostatics.png").size == (640, 520)


@pytest.mark.parametrize("name", ["nearest_neighbours", "deconvolution"])
def test_the_same_code_on_numpy_and_here(tmp_path, name):
    result = run_python(ROOT / "examples" / f"{name}.py", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    on_numpy, here = (re.findall(r"\d+\.\d\b", line) for line in result.stdout.splitlines()[:2])
    assert here == on_numpy != []


def test_gaussian_process(tmp_path):
    result = run_python(ROOT / "examples" / "gaussian_process.py", "--points", 200, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    on_numpy, here = map(float, re.findall(r"([\d.]+)% of the noise", result.stdout))
    assert here == pytest.approx(on_numpy, abs=0.2)
    assert here < 50
    assert Image.open(tmp_path / "gaussian_process.png").size == (1000, 400)


def test_drum(tmp_path):
    result = run_python(ROOT / "examples" / "drum.py", "--size", 12, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    lowest = float(re.search(r"eigenvalue is (\d+\.\d+)", result.stdout)[1])
    assert lowest == pytest.approx(9.6397, 12**-2 * 2)  # Fox, Henrici and Moler's, on a coarse grid
    assert Image.open(tmp_path / "drum.png").size == (600, 432)


def test_turbulence(tmp_path):
    arguments = ("--size", 64, "--steps", 20)
    result = run_python(ROOT / "examples" / "turbulence.py", *arguments, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert 50 < int(re.search(r"(\d+)% of the energy", result.stdout)[1]) < 100  # It only decays.
    assert Image.open(tmp_path / "turbulence.png").size == (1000, 520)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("first_kernels", "float64: 2.5 4.5 6.5 8.5 10.5 12.5 14.5 16.5 18.5\nreversed: 8 7 6 5"),
        ("tiled_product", "agrees with NumPy: True"),
        ("conjugate_gradients", "solved: True"),
        ("rotate_picture", "agrees with Pillow: True"),
        ("k_means", "found the clusters: True"),
    ],
)
def test_short_examples(capsys, monkeypatch, tmp_path, name, expected):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert expected in capsys.readouterr().out
