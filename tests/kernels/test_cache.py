import os
import runpy
import shutil

from samples import ROOT


def test_an_edit_to_any_file_of_the_loops_drops_their_compiled_code(tmp_path):
    entry = shutil.copy(ROOT / "src/stepout/kernels/__init__.py", tmp_path)
    other, index = tmp_path / "lanes.py", tmp_path / "__pycache__/products.nbi"
    index.parent.mkdir()
    for age, path in enumerate((entry, other, index)):
        (tmp_path / path).touch()
        os.utime(path, (age, age))
    runpy.run_path(entry)
    assert index.exists()
    other.touch()
    runpy.run_path(entry)
    assert not index.exists()
