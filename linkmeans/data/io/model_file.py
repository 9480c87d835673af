"""The file of a saved model: JSON with a version and a checksum, as in docs/saved-models.md."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from linkmeans.data.files import atomic
from linkmeans.data.limits import check_size

FORMAT = "linkmeans model"
VERSION = 1
MAX_MODEL_BYTES = 4_000_000_000  # the largest mixture that can be fitted takes 2.5 GB

_OPENING_BYTES = 200  # The format is named first, so even a file that is cut short is recognised.

Model = TypeVar("Model")


def write_model_file(path: Path, content: dict[str, Any]) -> None:
    """Write the ``content``, whole or not at all. Floats keep every bit."""
    check_replaceable(path)
    stored = {"format": FORMAT, "version": VERSION, "sha256": _checksum(content), "model": content}
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(stored, allow_nan=False) + "\n", encoding="ascii")


def check_replaceable(path: Path) -> None:
    """Refuse to write over anything but a model, such as a table that was named by mistake."""
    if path.is_file() and path.stat().st_size > 0 and not _opens_like_a_model(path):
        raise ValueError(f"{path} exists and is no saved model. Choose another name, or delete it.")


def read_model_file(path: Path, build: Callable[[Any], Model]) -> Model:
    """What ``build`` makes of the file's content. It raises ValueError for a faulty one."""
    if not _opens_like_a_model(path):
        raise ValueError(
            f"{path} is not a saved model. 'linkmeans cluster --save-model FILE' writes one."
        )
    check_size(f"The size of {path} in bytes", path.stat().st_size, MAX_MODEL_BYTES, "")
    try:
        stored = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise _damaged(path, "it is cut short, or is no longer JSON") from None

    version = stored.get("version") if isinstance(stored, dict) else None
    if not isinstance(version, int) or version < 1:
        raise _damaged(path, "it has no valid 'version'")
    if version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release reads models up to version "
            f"{VERSION}. Upgrade linkmeans."
        )
    if stored.get("sha256") != _checksum(stored.get("model")):
        raise _damaged(path, "it has been changed since it was saved")
    try:
        return build(stored.get("model"))
    except (ValueError, OverflowError) as error:
        raise _damaged(path, str(error).rstrip(".")) from None


def _opens_like_a_model(path: Path) -> bool:
    with path.open("rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(_OPENING_BYTES)


def _checksum(content: Any) -> str:
    """A changed digit would otherwise pass, and mislabel rows. Spacing and key order are free."""
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def _damaged(path: Path, cause: str) -> ValueError:
    return ValueError(f"The model in {path} is damaged: {cause}. Restore it, or save it again.")
