from pathlib import Path

import pytest

from linkmeans.data.io.inputs import read_files


@pytest.fixture
def read(tmp_path):
    """Read text as a data file, and more text as its constraints file."""

    def read(data, links=None, **options):
        (tmp_path / "data.csv").write_text(data, encoding="utf-8")
        (tmp_path / "links.csv").write_text(links or "", encoding="utf-8")
        constraints = None if links is None else tmp_path / "links.csv"
        return read_files(tmp_path / "data.csv", constraints, **options)

    return read


@pytest.fixture
def cases():
    """The folder of files that were once misread."""
    return Path(__file__).parent / "cases"
