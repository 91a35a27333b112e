import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from graphtrace.analyze.analysis import Analysis
from graphtrace.report.html.order_columns import OrderColumns
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import Optimize, Run

NAMES = ("embed", "block", "head", "loss")
STEPS = 8
EDITS = st.dictionaries(
    st.tuples(st.integers(1, STEPS - 2), st.sampled_from(NAMES)), st.sampled_from([0, 2, 3]), max_size=3
)


@settings(max_examples=40)
@given(st.lists(EDITS, min_size=2, max_size=4), st.booleans())
def test_columns_rise_and_ranks_meet_again(edits, has_optimizer):
    def program(rank):
        for step in range(STEPS):
            yield from (Run(name) for name in NAMES for _ in range(edits[rank].get((step, name), 1)))
            yield from [Optimize()] * has_optimizer

    analysis = Analysis(simulate(program, len(edits)))
    columns = OrderColumns(analysis)
    placed = {number: columns.of(number, np.arange(len(rank.executions))) for number, rank in analysis.ranks.items()}
    assert all((np.diff(each) > 0).all() for each in placed.values())
    for number, member in analysis.alignments.items():
        paired = np.flatnonzero(member.matched >= 0)
        assert placed[number][paired].tolist() == placed[member.reference.numbers[0]][member.matched[paired]].tolist()
    if has_optimizer:
        assert len({each[-1] for each in placed.values()}) == 1
