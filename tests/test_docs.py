"""The code in the README and the manual runs, and their links lead somewhere."""

import re

import pytest

from clblas_py import linalg
from tests.support.checks import ROOT, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


@pytest.mark.slow
@pytest.mark.parametrize("page", [*filter(code_of, PAGES)], ids=lambda page: page.name)
def test_code_runs(page, tmp_path):
    if "import dask" in code_of(page):
        pytest.importorskip("distributed")
    (tmp_path / "page.py").write_text(code_of(page), "utf-8")
    result = run_python("page.py", cwd=tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)[)#]", re.sub(r"`[^`]*`", "", page.read_text("utf-8"))):
        assert (page.parent / target).exists(), target


def test_the_manual_lists_every_name_of_linalg():
    table = (ROOT / "docs" / "linalg.md").read_text("utf-8").partition("\n## ")[0]
    listed = re.findall(r"\| `([^`]*)` \|$", table, re.MULTILINE)
    assert sorted(" ".join(listed).split()) == linalg.__all__
