import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_runs_and_the_links_lead_somewhere(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        exec(block, namespace)
    assert [link for link in re.findall(r"\]\(([\w/.-]+)[#)]", text) if not (page.parent / link).exists()] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = [line for line in PAGES[0].read_text(encoding="utf-8").splitlines() if line.endswith("pytest")]
    assert command in (ROOT / ".ci" / "run").read_text()
