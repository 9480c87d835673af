"""The package's shape: which folder may import which, and what loads when."""

import ast
import subprocess
import sys
from pathlib import Path

import networkx as nx

import linkmeans

ORDER = ["data", "models", "algorithms", "reporting", "estimators", "validation", "cli"]
PACKAGE = Path(linkmeans.__file__).parent


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


def import_graph():
    """Which file imports which, inside functions and for type checking too."""
    files = {module_name(path).removesuffix(".__init__"): path for path in PACKAGE.rglob("*.py")}
    graph = nx.DiGraph()
    for name, path in files.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    submodule = f"{node.module}.{alias.name}"
                    graph.add_edge(name, submodule if submodule in files else node.module)
            elif isinstance(node, ast.Import):
                graph.add_edges_from((name, alias.name) for alias in node.names)
    return graph.subgraph(files.keys() - {"linkmeans", "linkmeans.__main__"})


def test_a_folder_imports_only_from_those_before_it():
    def rank(module):
        return ORDER.index(module.split(".")[1])

    edges = import_graph().edges
    assert len(edges) > 100
    assert [(user, used) for user, used in edges if rank(used) > rank(user)] == []


def test_no_files_import_each_other():
    assert list(nx.simple_cycles(import_graph(), length_bound=6)) == []


def test_the_default_fit_loads_neither_pyomo_nor_matplotlib():
    program = (
        "import sys, linkmeans; assert 'numpy' not in sys.modules; "
        "linkmeans.ConstrainedKMeans(2).fit([[0], [1], [5]], cannot_link=[(0, 1)]); "
        "sys.exit(' '.join({'pyomo', 'matplotlib'} & set(sys.modules)) or None)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=PACKAGE.parent, check=True)
