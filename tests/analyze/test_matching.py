"""Recorded collectives, matched by group and number."""

from graphtrace.analyze.collectives.matching import match_collectives
from graphtrace.analyze.collectives.table import ENTERED_IN_A_GAP, NOT_ENTERED, NOT_KNOWN, State
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import FOREVER, Call, Fetch, Optimize, Run, Wait
from tests.analyze.simulated_records import lose_events


def training(stuck=None, odd=None):
    def program(rank):
        for step in range(4):
            yield from (Fetch(FOREVER if (rank, step) == stuck else 1), Run("block"))
            yield from (odd if odd and (rank, step) == (1, 2) else Call(), Optimize())

    return program


def states(table):
    return " ".join(State(state).name.lower() for state in table.states)


def only_table(trace):
    (table,) = match_collectives(trace).tables
    return table


def test_a_healthy_job_is_matched_row_by_row():
    table = only_table(simulate(training(), 3, skew_ms=10**5))
    assert states(table) == "matched matched matched matched"
    assert table.rows.tolist() == [[row] * 3 for row in (2, 6, 10, 14)]
    starts, durations, _ = table.events(table.lines_in(State.MATCHED))
    assert (starts[3, 1], durations[3, 1]) == (table.calls(3)[1][1].start_ns, table.calls(3)[1][1].duration_ns)


def test_a_member_that_never_came_is_missing():
    table = only_table(simulate(training(stuck=(1, 2)), 3))
    assert (states(table), table.members_with(2, NOT_ENTERED)) == ("matched matched missing", [1])


def test_other_ops_and_other_sizes_are_mismatched():
    for odd in (Call("barrier"), Call(size=1)):
        assert states(only_table(simulate(training(odd=odd), 3))) == "matched matched mismatched"


def test_a_call_that_all_entered_and_none_left_is_open():
    assert states(only_table(simulate(lambda _: [Call(), Call(ms=5000)], 2, at_ms=1000))) == "matched open"


def test_an_absent_log_or_probe_leaves_it_unknown():
    assert only_table(simulate(training(), 3, missing=[2])).members_with(0, NOT_KNOWN) == [2]
    trace = simulate(training(stuck=(1, 2)), 3)
    trace.ranks[1].probes = frozenset()
    assert states(only_table(trace)) == "matched matched unknown"


def test_ranks_line_up_past_a_gap():
    table = only_table(lose_events(simulate(training(stuck=(1, 3)), 3), 1, 3, 9))
    assert (states(table), table.members_with(1, ENTERED_IN_A_GAP)) == ("matched unknown matched missing", [1])


def test_a_gap_with_no_count_after_it_hides_the_rest():
    table = only_table(lose_events(simulate(training(stuck=(1, 3)), 3), 1, 3, 9, renumbered=False))
    assert states(table) == "matched unknown unknown unknown"


def test_sends_meet_their_receives():
    def program(rank):
        if rank == 0:
            return [Call("send", peer=2, wait=False)] * 3 + [Call(group="pair"), Wait()]
        return [Call("recv", peer=0)] * 2 + [Fetch(FOREVER)] if rank == 2 else [Call(group="pair")]

    tables = match_collectives(simulate(program, 3, groups={"pair": [0, 1]})).tables
    found = {(table.members, table.is_channel): states(table) for table in tables}
    assert found == {((0, 2), True): "matched matched missing", ((0, 1), False): "matched"}
