"""Running the page's modules and its tools in Node."""

import base64
import json
import shutil
import subprocess

from tests.browser import skip_outside_ci
from tests.report.models import blobs_in, rank_data
from tests.support import ROOT

JS_TESTS = ROOT / "tests" / "report" / "js"


def run_tool(program, *arguments, input=None):
    if not shutil.which(program):
        skip_outside_ci(f"no {program} on PATH")
    result = subprocess.run([program, *map(str, arguments)], input=input, capture_output=True, cwd=ROOT)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()
    return result.stdout


def unpacked(blobs, *, columns=(), dumps=()):
    """What the page's own code makes of these blobs of columns, and of these dumps."""
    encoded = {name: base64.b64encode(data).decode() for name, data in blobs.items()}
    request = json.dumps({"blobs": encoded, "columns": columns, "dumps": dumps})
    return json.loads(run_tool("node", JS_TESTS / "unpack_request.js", input=request.encode()))


def dump_texts(report, number):
    """Those of a rank's compiles, of its graphs, and of what it logged outside any compile."""
    rank = rank_data(report, number)
    owners = [*rank["compiles"], *rank["graphs"], rank["outside"]]
    dumps = [rank["dumps"][reference["position"]] for owner in owners for reference in owner["dumps"]]
    return unpacked(blobs_in(report), dumps=dumps)["texts"]
