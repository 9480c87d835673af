"""Output files that are whole or absent, and never replace an input."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work is spent, outputs that cannot be written or would destroy a file."""
    taken = [(Path(path), "an input") for path in inputs if path is not None]
    for path in (Path(path) for path in outputs if path is not None):
        for other, role in taken:
            if _same_file(path, other):
                raise ValueError(f"{path} is also {role} of this command. Choose another name.")
        folder = Path(os.path.realpath(path)).parent
        if not folder.is_dir():
            raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")
        if path.exists() and not path.is_file():
            raise ValueError(f"Cannot write {path}: it is not an ordinary file.")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise ValueError(f"Cannot write {path}: permission denied.")
        taken.append((path, "another output"))


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """A scratch path of the same name, which replaces ``path`` if the block succeeds."""
    check_outputs([Path(path)])
    target = Path(os.path.realpath(path))
    with _scratch_folder(target.parent) as folder:
        scratch = Path(folder, Path(path).name)
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Say what to install if the optional ``module`` is missing."""
    if find_spec(module) is None:
        raise ModuleNotFoundError(
            f"{purpose} needs {module}. Install it, or linkmeans with the extra [{extra}].",
            name=module,
        )


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """A folder whose files get the permissions that they would get in ``parent``.

    On Windows, the mode 0o700 of ``tempfile``'s folders replaces the inherited access list by one
    for the owner alone, and a file takes that list along when it is moved out.
    """
    folder = parent / f".linkmeans-{secrets.token_hex(8)}"
    folder.mkdir(mode=0o777 if sys.platform == "win32" else 0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)
