from pathlib import Path

import nbformat
from nbclient import NotebookClient

TOUR = Path(__file__).parent.parent / "examples" / "tour.ipynb"


def test_the_notebook_holds_no_stale_output_and_shows_each_result(tmp_path):
    notebook = nbformat.read(TOUR, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)

    client = NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}})
    client.create_kernel_manager().kernel_spec_manager.kernel_dirs = []  # so that "python3" is this interpreter
    client.execute()
    for cell in cells[:-1]:
        shown = {form for output in cell.outputs for form in output.get("data", {})}
        assert ("application/vnd.plotly.v1+json" if "figures()" in cell.source else "text/html") in shown
    assert "tallest" in cells[-1].outputs[-1].data["text/plain"]
