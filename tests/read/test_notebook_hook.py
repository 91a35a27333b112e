"""A loaded trace shows itself in a notebook, although the model knows nothing of reports."""

import subprocess
import sys

from tests.read.logs import ONE_PROCESS

CELL = """
import sys, graphtrace
trace = graphtrace.load_trace(sys.argv[1])
assert "graphtrace.report" not in sys.modules
print(trace._repr_html_())
"""


def test_the_summary_needs_no_other_import_and_costs_nothing_until_it_is_shown():
    result = subprocess.run([sys.executable, "-c", CELL, ONE_PROCESS], capture_output=True, text=True)
    assert "after.py" in result.stdout and "loss_fn" in result.stdout, result.stderr
