"""The page's modules, and the files that `make page` makes of them."""

import json
from graphlib import TopologicalSorter

import pytest

from tests.browser import skip_outside_ci
from tests.report.node import JS_TESTS, run_tool
from tests.support import ROOT
from tools.payload_types import declarations

REPORT = ROOT / "templates" / "report"


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    if not (ROOT / "node_modules").is_dir():
        skip_outside_ci("the page's tools are not installed; run npm ci")
    folder = tmp_path_factory.mktemp("bundle")
    run_tool("npm", "run", "bundle", "--", f"--outdir={folder}", f"--metafile={folder / 'inputs.json'}")
    return folder


@pytest.mark.parametrize("name", ["bundle.js", "bundle.css"])
def test_the_bundle_is_current(bundled, name):
    current = (bundled / name).read_bytes() == (REPORT / name).read_bytes()
    assert current, "run make page"


def test_the_types_of_the_data_are_current():
    assert (REPORT / "core" / "payload.d.ts").read_text("utf-8") == declarations(), "run make page"


def test_every_module_is_used_and_none_imports_itself_in_a_circle(bundled):
    inputs = json.loads((bundled / "inputs.json").read_text())["inputs"]
    imports = {name: [each["path"] for each in module["imports"]] for name, module in inputs.items()}
    sources = {path for path in REPORT.rglob("*") if path.suffix in (".js", ".css") and path.stem != "bundle"}
    assert {ROOT / name for name in TopologicalSorter(imports).static_order()} == sources


def test_the_lock_file_names_no_registry():
    packages = json.loads((ROOT / "package-lock.json").read_text())["packages"]
    assert [name for name, package in packages.items() if "resolved" in package] == []


@pytest.mark.parametrize("file", sorted(JS_TESTS.glob("*.test.js")), ids=lambda file: file.name)
def test_in_node(file):
    assert b"# fail 0" in run_tool("node", "--test", "--test-reporter=tap", file)
