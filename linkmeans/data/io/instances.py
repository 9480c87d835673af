"""Benchmark instances: data files that start with ``n d k``, and files of ``ML i j`` lines."""

from pathlib import Path

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.io.inputs import read_files
from linkmeans.data.io.link_file import read_link_file
from linkmeans.data.io.row_ids import RowFinder


def read_instance(path: str | Path) -> tuple[Floats, int]:
    """The points and the number of clusters."""
    inputs = read_files(path)
    return inputs.X, inputs.clusters(None)


def read_links(path: str | Path) -> tuple[Ints, Ints]:
    """The hard must-links and cannot-links, as (m, 2) row positions."""
    links = read_link_file(Path(path), RowFinder())
    return links.hard(True), links.hard(False)
