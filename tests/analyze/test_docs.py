import doctest
import re

from tests.support import ROOT

CHECKS = ROOT / "graphtrace" / "analyze" / "checks"


def test_the_worked_example_shows_real_output(monkeypatch):
    monkeypatch.chdir(ROOT)
    result = doctest.testfile("docs/analysis.md", module_relative=False, encoding="utf-8")
    assert result.attempted and not result.failed


def test_each_kind_of_finding_is_made_in_a_file_named_after_it():
    tables = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8").partition("## How the job ended")[2]
    kinds = [
        kind for cell in re.findall(r"^\| (`.*?`) \|", tables, re.MULTILINE) for kind in re.findall("`(.*?)`", cell)
    ]
    assert len(kinds) > 20
    for kind in kinds:
        name = kind.partition("-in-")[0].replace("-", "_")
        files = [*CHECKS.rglob(f"{name}.py"), *CHECKS.glob(f"{name}/*.py")]
        assert any(f'"{kind}"' in file.read_text(encoding="utf-8") for file in files), kind
