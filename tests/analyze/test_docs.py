import doctest
import re

from graphtrace.analyze.checks.kinds import KINDS
from tests.support import ROOT

CHECKS = ROOT / "graphtrace" / "analyze" / "checks"


def test_the_worked_example_shows_real_output(monkeypatch):
    monkeypatch.chdir(ROOT)
    result = doctest.testfile("docs/analysis.md", module_relative=False, encoding="utf-8")
    assert result.attempted and not result.failed


def test_the_list_of_kinds_is_that_of_the_manual_and_holds_all_that_checks_make():
    tables = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8").partition("## How the job ended")[2]
    tables = "".join(re.findall(r"^\| Kind \| Severity .*?\n\n", f"{tables}\n", re.MULTILINE | re.DOTALL))
    cells = re.findall(r"^\| (`.*?`) \|", tables, re.MULTILINE)
    assert list(KINDS) == sorted({kind for cell in cells for kind in re.findall("`(.*?)`", cell)})
    source = "".join(file.read_text(encoding="utf-8") for file in CHECKS.rglob("*.py"))
    made = set(re.findall(r'(?:\bFinding|\.finding)\(\s*"([\w-]+)"', source))
    made |= set(re.findall(r'"([a-z-]+)",\s+"(?:error|warning|info)"', source))
    assert len(made) > 20 and made <= set(KINDS)


def test_each_kind_of_finding_is_made_in_a_file_named_after_it():
    for kind in KINDS:
        name = kind.partition("-in-")[0].replace("-", "_")
        files = [*CHECKS.rglob(f"{name}.py"), *CHECKS.glob(f"{name}/*.py")]
        assert any(f'"{kind}"' in file.read_text(encoding="utf-8") for file in files), kind
