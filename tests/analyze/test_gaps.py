"""Nothing is numbered, timed or blamed across lost executions."""

import csv
import json
import random
from dataclasses import replace

import click
import pytest

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.model import CompileEvent
from graphtrace.replay.usage import Usage
from graphtrace.report.export import rows
from graphtrace.report.terminal_check import format_check
from tests.analyze.made_up import brief, compiled, loop, lose, made_up

TRAIN = "+90 model> model< sync@0 opt_step"
STEPS = [TRAIN, f". {TRAIN}", f"{TRAIN} .", "+3000 f g |", "+20 a> b> b< a< |", "+6000 f sync@0", "f+40 f g gather@1"]


def verdicts(trace):
    return [brief(finding) for finding in graphtrace.diagnose(trace).findings]


def check_text(trace):
    analysis = Analysis(trace)
    return click.unstyle(format_check(analysis, diagnose_analysis(analysis)))


def begin_a_new_log(trace, number, at):
    """As after the trace folder was removed: the graphs are described again, without compiles or dumps."""
    rank = lose(trace, number, 0, at).ranks[number]
    rank.compiles = []
    for graph in rank.graphs:
        graph.compile, graph.dumps = None, {}
    return trace


def with_random_gaps(trace, chance, most):
    for number in chance.sample(list(trace.ranks), chance.randint(1, len(trace.ranks))):
        first = chance.choice([0, 1, 2, chance.randrange(most - 1), chance.randrange(most - 1)])
        end = chance.randint(first + 1, most)
        if first == 0 and chance.random() < 0.5:
            begin_a_new_log(trace, number, end)
        else:
            lose(trace, number, first, end)
    return trace


@pytest.mark.parametrize("ending", ["", "KILLED:0.3"])
def test_gaps_in_a_healthy_job_invent_nothing(ending):
    for seed in range(150):
        chance = random.Random(seed)
        step, steps = chance.choice(STEPS), chance.choice([8, 40, 150])
        script = chance.choice(["", "init "]) + loop(step, steps, s5=f"{step} score score") + ending
        trace = compiled(made_up(*[script] * chance.randint(1, 4)))
        with_random_gaps(trace, chance, len(trace.ranks[0].executions) - 4)
        assert [found[:3] for found in verdicts(trace)] == [("killed", "warning", [])] * bool(ending), seed


def test_gaps_do_not_move_the_blame_for_a_hang():
    for seed in range(100):
        chance = random.Random(seed)
        size, sync, waits = chance.randint(2, 4), *chance.choice([("sync@0", "sync@0?"), ("|", "")])
        culprit, steps = chance.randrange(size), loop(f"model> model< {sync}", 12)
        scripts = [f"{steps} model> model< {waits} KILLED:30"] * size
        scripts[culprit] = f"{steps} KILLED:30"
        ((kind, _, blamed, _),) = verdicts(with_random_gaps(made_up(*scripts), chance, 20))
        assert kind == "hang" and set(blamed) <= {culprit}, seed


def test_a_gap_is_no_slow_step():
    assert verdicts(lose(made_up(loop("+100 f g", 200)), 0, 40, 200)) == []


def test_a_step_in_which_another_rank_lost_executions_is_not_judged():
    scripts = [loop("f g |", 30), loop("f g |", 30, s20="f +9000 g |")]
    assert [kind for kind, *_ in verdicts(made_up(*scripts))] == ["slow-step"]
    diagnosis = graphtrace.diagnose(lose(made_up(*scripts), 1, 21, 50))
    assert diagnosis.findings == []
    assert any("slow steps from step 10 on" in line for line in diagnosis.not_checked)


def test_faults_before_a_gap_are_still_found():
    skips = made_up(loop(TRAIN, 20), loop(TRAIN, 20, s3=TRAIN.replace("opt_step", "")))
    diagnosis = graphtrace.diagnose(lose(skips, 1, 39, 50))
    assert [*map(brief, diagnosis.findings)] == [("divergence", "warning", [1], 3)]
    assert "the order of graphs on ranks 0, 1, over 10 steps" in diagnosis.checked
    late = made_up(loop(TRAIN, 20), loop(TRAIN, 4) + loop(f"+200 {TRAIN}", 16))
    assert verdicts(lose(late, 0, 49, 60)) == [("straggler", "warning", [1], 4)]


def test_a_difference_just_before_a_gap_is_not_blamed_for_a_later_hang():
    scripts = [loop("f g |", 12) + "KILLED:30", loop("f g |", 12, s4="f h |") + "KILLED:30"]
    assert verdicts(lose(made_up(*scripts), 1, 10, 14))[0] == ("hang", "error", [], 11)


def test_past_a_gap_the_pace_of_the_executions_tells_a_hang_from_a_kill():
    def verdict(idle):
        return verdicts(begin_a_new_log(made_up(loop("+10000 f", 9) + f"KILLED:{idle}"), 0, 3))[0][0]

    assert (verdict(14), verdict(16)) == ("killed", "hang")


def test_neither_a_gap_nor_a_compile_sets_that_pace():
    trace = compiled(made_up(loop("+100 f", 900) + "+50000 g" + loop("+100 f", 3) + "KILLED:9"))
    assert verdicts(lose(trace, 0, 1, 890))[0][0] == "hang"


def test_an_execution_whose_end_was_lost_is_not_where_the_rank_stopped():
    trace = lose(made_up(loop("f g", 9, s2="f g?") + "KILLED:0"), 0, 6, 10)
    assert verdicts(trace) == [("killed", "warning", [], None)]


@pytest.mark.parametrize("step", ["f g", ". f g"])
def test_steps_are_not_numbered_past_a_gap(step):
    trace = lose(made_up("init " + loop(step, 8)), 0, 8, 11)
    expected = [None, 0, 0, 1, 1, 2, 2, 3] + [None] * 6
    analysis = Analysis(trace)
    assert analysis.step_column(0).tolist() == [-1 if number is None else number for number in expected]
    assert [analysis.step_at(0, index) for index in range(14)] == expected
    assert [json.loads(line)["step"] for line in b"".join(rows.json_lines(trace)).splitlines()] == expected
    table = csv.DictReader(b"".join(rows.csv_text(trace)).decode().splitlines())
    assert [row["step"] for row in table] == ["" if number is None else str(number) for number in expected]
    assert Usage(trace).calls_per_step(trace.ranks[0].graphs[2:]) == 1


@pytest.mark.parametrize("step", ["f g", ". f g"])
def test_a_recompile_past_a_gap_has_no_step(step):
    event = CompileEvent("recompile", "x == 1", "")
    trace = made_up(loop(step, 6) + loop(step.replace("f", "f#8"), 2))
    compiled(trace, lambda graph, number: number == 2 and event)
    assert verdicts(trace) == [("recompile", "warning", [0], 6)]
    assert verdicts(lose(trace, 0, 6, 8)) == [("recompile", "warning", [0], None)]


def test_ranks_with_gaps_are_grouped_by_all_that_they_ran():
    trace = made_up(*[loop("f g", 6)] * 3, loop("f g", 6, s5="g"))
    for number in (1, 2, 3):
        lose(trace, number, 0, 2)
    assert Analysis(trace).order_groups == [[1, 2], [0], [3]]


def stop_the_recorder(trace, number, after):
    return lose(trace, number, after, len(trace.ranks[number].executions))


@pytest.mark.parametrize("ended", [True, False])
def test_a_recorder_that_stopped_is_no_rank_that_ended(ended):
    trace = stop_the_recorder(compiled(made_up(*[loop(TRAIN, 9) + "export"] * 2)), 1, 10)
    trace.ranks[1].processes[0] = replace(trace.ranks[1].processes[0], ended=ended)
    diagnosis = graphtrace.diagnose(trace)
    assert diagnosis.findings == []
    assert "hangs, deaths and exceptions on rank 0" in diagnosis.checked
    assert "hangs and deaths of rank 1: the record stops before the run did" in diagnosis.not_checked


def test_a_crash_after_the_recorder_stopped_is_reported_without_a_place():
    caught, crash = graphtrace.diagnose(stop_the_recorder(made_up("f f! f f ValueError:0"), 0, 2)).findings
    assert (caught.kind, crash.message) == ("raised", "Rank 0 raised ValueError after its record had stopped.")


def test_a_rank_whose_recorder_stopped_at_once_is_not_said_to_compile_nothing():
    assert verdicts(stop_the_recorder(made_up(""), 0, 0)) == []


def test_the_only_recorded_rank_is_not_blamed_for_waiting():
    waits = loop(TRAIN, 9) + "model> model< sync@0? KILLED:{}"
    for idle, kind in ((30, "hang"), (0, "killed")):
        ((found, _, blamed, _),) = verdicts(stop_the_recorder(made_up(*[waits.format(idle)] * 2), 1, 10))
        assert (found, blamed) == (kind, [])


@pytest.mark.parametrize(
    "damage",
    [lambda t: lose(t, 0, 8, 12), lambda t: begin_a_new_log(t, 0, 8), lambda t: stop_the_recorder(t, 0, 8)],
    ids=["gap", "new log", "stopped"],
)
def test_a_trace_that_is_not_whole_says_so_and_differs_in_nothing(damage):
    def run():
        event = CompileEvent("graph-break", "Data-dependent branching", "")
        return compiled(made_up(loop("f g", 9, s4="f g g")), lambda graph, number: event)

    assert "No findings" in check_text(made_up(loop("f g", 9)))
    text = check_text(damage(made_up(loop("f g", 9))))
    assert "The trace is not whole" in text and "No findings" not in text
    for result in (graphtrace.diff(run(), damage(run())), graphtrace.diff(damage(run()), run())):
        assert result.changes == [] and any("lost executions" in line for line in result.not_compared)


def test_two_steps_before_a_gap_are_too_few_to_compare_runs():
    result = graphtrace.diff(made_up(loop("f g h", 9)), lose(made_up(loop("f g h", 9)), 0, 2, 9))
    assert result.changes == [] and any("no usable execution order" in line for line in result.not_compared)


def test_a_gap_alone_loses_no_compiles():
    trace = lose(compiled(made_up(loop("f g", 5))), 0, 0, 4)
    trace.ranks[0].graphs[0].dumps, trace.ranks[0].graphs[1].compile = {}, None
    assert not any("compiles" in line for line in graphtrace.diagnose(trace).not_checked)


def test_a_new_log_does_not_count_as_compiles_checked():
    trace = begin_a_new_log(compiled(made_up(*[loop("f g", 5)] * 2)), 1, 4)
    diagnosis = graphtrace.diagnose(trace)
    assert not any("across ranks" in line or "each rank" in line or "order" in line for line in diagnosis.checked)
    assert "the earlier compiles of rank 1: their records were lost" in diagnosis.not_checked


def test_another_rank_tells_that_a_graph_without_dumps_has_no_collective():
    scripts = [loop(TRAIN, 9) + end for end in ("model>? KILLED:30", "model> model< sync@0? KILLED:30")]
    assert verdicts(begin_a_new_log(made_up(*scripts), 0, 8)) == [("hang", "error", [0], None)]


@pytest.mark.parametrize("first", [0, 8])
@pytest.mark.parametrize("number", [0, 1])
@pytest.mark.parametrize(
    "ends",
    [
        pytest.param([loop("+100 score", 90) + "KILLED:0", "model> model< sync@0? KILLED:9"], id="rank 0 evaluates"),
        pytest.param(["+200 model>? KILLED:0", "model> model< sync@0? KILLED:0.19"], id="rank 0 is late"),
    ],
)
def test_a_gap_turns_no_kill_into_a_death(ends, number, first):
    trace = lose(made_up(*(loop(TRAIN, 9) + end for end in ends)), number, first, 20)
    assert [found[:3] for found in verdicts(trace)] == [("killed", "warning", [])]


def test_a_death_after_a_gap_is_still_found():
    scripts = [loop(TRAIN, 9) + end for end in ("model>? KILLED:0", "model> model< sync@0? KILLED:9")]
    assert verdicts(lose(made_up(*scripts), 0, 8, 20)) == [("died-in-graph", "error", [0], None)]


def test_a_graph_may_have_returned_in_the_gap():
    trace = made_up(*["g" + loop("f", 9) + "g? KILLED:0"] * 2)
    assert verdicts(lose(lose(trace, 0, 0, 3), 1, 0, 3))[0][0] == "killed"


def test_a_rank_with_a_gap_is_not_counted_among_those_that_never_ran_a_graph():
    logs = loop("f g", 9, s6="f g log", s8="f g log")
    trace = lose(lose(made_up(logs, logs, loop("f g", 9), logs, logs), 3, 4, 17), 4, 4, 17)
    assert verdicts(trace) == [("divergence", "info", [2], 6)]


def test_graphs_of_a_new_log_are_not_paired_with_others_by_their_number():
    trace = compiled(made_up("f g f#tanh f#tanh", "g g f#tanh f#tanh"))
    rank = lose(trace, 1, 0, 1).ranks[1]
    rank.graphs[0].compile, rank.graphs[0].dumps = None, {}
    diagnosis = graphtrace.diagnose(trace)
    assert diagnosis.findings == [] and "which functions each rank compiled" not in diagnosis.checked


def test_a_program_is_known_from_whole_steps_before_a_gap():
    def stages(first_gap):
        return verdicts(lose(made_up(loop("a> a<", 9), loop("b> b<", 9)), 1, first_gap, 12))

    assert (stages(1), stages(8)) == ([], [("divergence", "info", [], 0)])


def test_a_rank_with_a_gap_is_in_no_step_after_its_last_execution():
    assert Analysis(lose(made_up(loop("f g", 9) + "KILLED:0"), 0, 8, 10)).step_after(0) is None
