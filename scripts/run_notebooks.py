"""Run the notebooks, or those that are named, and keep their outputs in them."""

import sys
from pathlib import Path

import nbclient
import nbformat

FOLDER = Path(__file__).parent.parent / "notebooks"


def run(path):
    notebook = nbformat.read(path, as_version=4)
    nbclient.execute(notebook, cwd=path.parent, record_timing=False)
    return notebook


def is_progress_bar(output):
    return output.get("name") == "stderr" and "\r" in output["text"]


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or sorted(FOLDER.glob("*.ipynb"))):
        notebook = run(path)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.outputs = [output for output in cell.outputs if not is_progress_bar(output)]
        nbformat.write(notebook, path)
