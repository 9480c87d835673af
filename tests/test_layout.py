"""The package's shape: which folder may import which, and what loads when."""

import ast
import subprocess
import sys
from pathlib import Path

import linkmeans

ORDER = ["data", "models", "algorithms", "reporting", "estimators", "validation", "cli"]
PACKAGE = Path(linkmeans.__file__).parent


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_a_folder_imports_only_from_those_before_it():
    for place, folder in enumerate(ORDER):
        allowed = set(ORDER[: place + 1])
        for path in (PACKAGE / folder).rglob("*.py"):
            ours = [name for name in imported_names(path) if name.startswith("linkmeans.")]
            assert {name.split(".")[1] for name in ours} <= allowed, path


def test_every_public_name_loads():
    for package in (linkmeans, linkmeans.models, linkmeans.reporting, linkmeans.validation):
        assert all(getattr(package, name) is not None for name in package.__all__)


def test_the_default_fit_loads_neither_pyomo_nor_matplotlib():
    program = (
        "import sys; from linkmeans import ConstrainedKMeans; "
        "ConstrainedKMeans(2).fit([[0], [1], [5]], cannot_link=[(0, 1)]); "
        "sys.exit(' '.join({'pyomo', 'matplotlib'} & set(sys.modules)) or None)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=PACKAGE.parent, check=True)
