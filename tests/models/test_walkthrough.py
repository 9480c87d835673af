import re
from pathlib import Path


def test_the_audit_page_runs_and_its_assertions_hold(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "auditing.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert (tmp_path / "five-points.lp").exists()
