"""The notebooks and the manual's Python examples run."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture
def checkout(tmp_path, datasets):
    (tmp_path / "datasets").symlink_to(datasets)
    (tmp_path / "notebooks").mkdir()
    return tmp_path


@pytest.mark.parametrize("name", ["reviews", pytest.param("exam_questions", marks=pytest.mark.hub)])
def test_notebook(name, checkout, monkeypatch):
    cells = json.loads((ROOT / "notebooks" / f"{name}.ipynb").read_bytes())["cells"]
    monkeypatch.chdir(checkout / "notebooks")
    names = {}
    exec("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"), names)
    assert len(names["clf"].history)


def test_examples(checkout, monkeypatch):
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    monkeypatch.chdir(checkout)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, names)
    assert (checkout / "reviews.keras").exists()
