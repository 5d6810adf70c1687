"""Rules about the package as a whole."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import kvv_probe


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("kvv_probe", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


def test_no_class_name_means_two_things():
    files = [path for path in Path(kvv_probe.__file__).parent.rglob("*.py") if "simulator" not in path.parts]
    statements = (node for path in files for node in ast.parse(path.read_text()).body)
    names = Counter(node.name for node in statements if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
