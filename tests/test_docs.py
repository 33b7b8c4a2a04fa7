"""The notebooks and the manual's Python examples run."""

import re
from pathlib import Path

import nbclient
import nbformat
import pytest

import tfmodels

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    "name",
    ["reviews", "plain_keras", "deployment", pytest.param("exam_questions", marks=pytest.mark.hub)],
)
def test_a_notebook_runs_draws_and_keeps_tensorflow_quiet(name, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL", raising=False)
    path = ROOT / "notebooks" / f"{name}.ipynb"
    notebook = nbformat.read(path, as_version=4)
    assert "image/png" in str(notebook.cells), "run scripts/run_notebooks.py"
    nbclient.execute(notebook, cwd=path.parent)
    shown = str([cell.get("outputs") for cell in notebook.cells])
    assert "image/png" in shown
    assert not any(noise in shown for noise in ("oneDNN", "cuInit", "Warning:"))


def test_examples(tmp_path, datasets, monkeypatch):
    (tmp_path / "datasets").symlink_to(datasets)
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(tfmodels.models.ZOO, "strongest_word", None)  # so that it goes again
    names = {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, names)
    assert (tmp_path / "reviews.keras").exists()
