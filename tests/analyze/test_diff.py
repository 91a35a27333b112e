from dataclasses import replace

import pytest

import graphtrace
from graphtrace.model import CompileEvent, Executions, Frame
from graphtrace.report.diff_page import write_diff_page
from tests.analyze.made_up import MS, compiled, loop, made_up


def kinds(before, after):
    return [change.kind for change in graphtrace.diff(before, after).changes if change.structural]


@pytest.mark.parametrize("caches", [("cold", "cold"), ("cold", "warm"), ("warm", "cold"), ("warm", "warm")])
def test_a_new_break(recorded, caches):
    before, after = (graphtrace.load_trace(recorded(*run)) for run in zip(["before", "after"], caches, strict=True))
    result = graphtrace.diff(before, after)
    assert result.differs and result.unchanged == ["loss_fn"]
    assert kinds(before, after) == ["new-break", "order", "new-graph", "changed-graph", "changed-graph"]
    assert (result.changes[0].function, "isnan" in result.changes[0].message) == ("forward", True)
    assert [len(calls) for calls in result.usual_step] == [4, 6]
    assert kinds(after, before) == ["lost-break", "order", "lost-graph", "changed-graph", "changed-graph"]


@pytest.mark.parametrize("job", ["checkpointing", "config_drift", "ddp", "gpt2", "hang", "recompile_storm"])
def test_cold_and_warm_runs_have_one_structure(recorded, job):
    result = graphtrace.diff(*(graphtrace.load_trace(recorded(job, cache)) for cache in ("cold", "warm")))
    assert not result.differs and result.unchanged and not result.not_compared


def test_moved_lines_and_files_are_no_change(recorded):
    before, after = (graphtrace.load_trace(recorded("after")) for _ in range(2))
    for thing in [*after.ranks[0].graphs, *after.ranks[0].compiles]:
        thing.filename, thing.line = "/elsewhere/renamed.py", thing.line + 40
        thing.resumed_at = thing.resumed_at and thing.resumed_at + 41
    for entry in after.ranks[0].compiles:
        entry.events = [replace(event, location=replace(event.location, line=99)) for event in entry.events]
    assert graphtrace.diff(before, after).changes == []


def test_new_recompiles(recorded):
    before, after = (graphtrace.load_trace(recorded(job)) for job in ("before", "recompile_storm"))
    recompiles, limit, *_ = graphtrace.diff(before, after).changes
    assert (recompiles.kind, recompiles.function, len(recompiles.added)) == ("recompiles", "block", 7)
    assert limit.kind == "recompile-limit"


def test_functions_of_one_name_are_matched_by_content():
    before, after = made_up(loop("a#sin b#cos", 3)), made_up(loop("a#sin b#cos", 3))
    for trace, lines in ((before, (10, 20)), (after, (20, 10))):
        for graph, line in zip(trace.ranks[0].graphs, lines, strict=True):
            graph.function, graph.line = "forward", line
    assert graphtrace.diff(before, after).changes == []


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (loop("f g h", 9), []),
        (loop("f+50 g h", 4), []),
        (loop(". f g h", 4), []),
        (loop("f g h", 6) + "f KILLED:0", []),
        (loop("f h g", 4), ["order"]),
        (loop("f g h", 4, s2="f h"), ["order"]),
        (loop("f#8 g h", 4), ["changed-graph"]),
        (loop("f g", 4), ["order", "lost-graph"]),
    ],
)
def test_what_counts_as_structure(after, expected):
    assert kinds(made_up(loop("f g h", 4)), made_up(after)) == expected


def test_a_change_on_one_rank_names_it():
    (change,) = graphtrace.diff(
        made_up(*[loop("f", 3)] * 3), made_up(loop("f", 3), loop("f#tanh", 3), loop("f", 3))
    ).changes
    assert (change.ranks, change.removed, change.added) == ([1], ["relu (train.py:7)"], ["tanh (train.py:7)"])


def test_times_are_compared_by_function():
    times = graphtrace.diff(made_up(loop("f g", 4)), made_up(loop("f+2 g", 4))).times
    assert {timing.name: timing.ratio for timing in times}.items() >= {"step: in f": 3, "step: in g": 1}.items()


def test_a_run_without_an_order_says_so():
    after = made_up(loop("f g", 4))
    after.ranks[0].executions, after.ranks[0].order_source = Executions(), None
    result = graphtrace.diff(made_up(loop("g f", 4)), after)
    assert not result.differs and "no usable execution order" in result.not_compared[0]


def test_trace_text_stays_text_on_the_page(tmp_path):
    before, after = made_up("f"), made_up("f g")
    after.ranks[0].graphs[1].function = "<script>alert(1)</script>"
    write_diff_page(graphtrace.diff(before, after), before, after, tmp_path / "diff.html")
    page = (tmp_path / "diff.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page


def test_paths_are_refused_in_words():
    with pytest.raises(graphtrace.TraceError, match="load_trace"):
        graphtrace.diff("before", "after")


def messages(before, after):
    return [change.message for change in graphtrace.diff(before, after).changes]


def test_changes_of_size_version_and_length():
    before, after = made_up(loop("f g", 3)), made_up(*[loop("f g", 5)] * 2)
    assert messages(before, after) == ["The job went from 1 rank to 2.", "The run went from 3 steps to 5."]
    assert graphtrace.diff(before, after).not_compared == ["rank 1: only in the run after"]
    same = made_up(loop("f g", 3))
    for trace, version, changes in ((before, "2.8", []), (same, "2.9", ["torch 2.8 became 2.9."])):
        trace.ranks[0].processes[0] = replace(trace.ranks[0].processes[0], torch_version=version)
        assert messages(before, same) == changes


def test_runs_with_no_rank_in_common_are_compared_by_their_first():
    after = made_up("f", "f#tanh")
    del after.ranks[0]
    assert "changed-graph" in kinds(made_up("f"), after)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (loop("f g", 4), loop("g f", 4), "still has 2 executions, but other ones or in another order"),
        (loop("f g", 4), loop("f g g", 4), "went from 2 executions to 3"),
        (loop("f g", 4, s2="f"), loop("f g", 4), "is the same, but other steps are not"),
        (loop("f g", 4), "f f " + loop("f g", 4), "is the same, but other steps are not"),
        (loop("f g", 4), loop("f g", 3) + "f", "is the same, but other steps are not"),
    ],
)
def test_how_the_order_changed(before, after, message):
    assert messages(made_up(before), made_up(after)) == [f"The usual step {message}."]


def test_the_same_executions_in_other_steps_are_no_change():
    assert messages(made_up(loop("f g", 4)), made_up(loop(". f g f g", 2))) == []


def test_recompiles_and_the_limit_come_and_go():
    def run(*events):
        made = [None, *(CompileEvent(kind, "x == 1", "") for kind in events), None, None]
        return compiled(made_up("f f#1 f#2"), lambda graph, number: made[number])

    troubled = run("recompile", "recompile-limit")
    assert messages(run(), troubled) == ["f recompiles once; before, it never did.", "f now hits the recompile limit."]
    assert messages(troubled, run()) == [
        "f no longer recompiles; before, it did once.",
        "f no longer hits the recompile limit.",
    ]


def test_a_graph_without_dumps_is_not_said_to_have_changed():
    bare = made_up("f")
    bare.ranks[0].graphs[0].dumps.clear()
    for result in (graphtrace.diff(bare, made_up("f")), graphtrace.diff(made_up("f"), bare)):
        assert result.changes == [] and "lacks their dumps" in result.not_compared[0]


def test_a_backward_graph_that_only_a_warm_cache_loaded_is_no_change():
    for ordered in (True, False):
        cold, warm = made_up("f>"), made_up("f> f<")
        warm.ranks[0].executions = warm.ranks[0].executions[:1]
        for trace in () if ordered else (cold, warm):
            trace.ranks[0].executions, trace.ranks[0].order_source = Executions(), None
        assert messages(cold, warm) == []


def test_a_function_that_one_run_lacks_is_named_and_timed_on_its_side():
    result = graphtrace.diff(made_up(loop("f g", 4)), made_up(loop("f h", 4)))
    assert {change.function for change in result.changes} == {None, "g", "h"} and result.unchanged == ["f"]
    times = {timing.name: (timing.before_ns, timing.after_ns, timing.ratio) for timing in result.times}
    assert (times["step: in g"], times["step: in h"]) == ((MS, None, None), (None, MS, None))
    assert times["step: in graphs"] == (2 * MS, 2 * MS, 1)


def test_an_order_is_shown_with_its_repeats_folded():
    (change, *_) = graphtrace.diff(made_up(loop("f f g", 4)), made_up(loop("a b c d e f g h i j k l m n", 4))).changes
    assert (change.removed, change.added) == (["f × 2 → g"], ["a → b → c → d → e → f → g → h → i → j → k → l → 2 more"])


def test_a_break_that_dynamo_gave_up_at_is_no_new_failure():
    after = compiled(made_up("f"), lambda graph, number: CompileEvent("graph-break", "A loop", ""))
    entry = after.ranks[0].compiles[0]
    entry.events.append(CompileEvent("failure", "Unsupported: A loop", ""))
    assert kinds(made_up("f"), after) == ["new-failure", "new-break"]
    entry.metrics["fail_type"] = "Unsupported"
    assert kinds(made_up("f"), after) == ["new-break"]


def test_of_two_breaks_with_one_reason_the_new_one_is_known_by_its_code():
    def run(*lines):
        trace = compiled(made_up("f"))
        frames = (Frame("train.py", number, "f", code) for number, code in enumerate(lines))
        trace.ranks[0].compiles[0].events = [CompileEvent("graph-break", "Why", "", frame) for frame in frames]
        return trace

    assert messages(run("old()"), run("new()", "old()")) == ["New graph break in f at train.py:0, `new()`: Why."]


def test_parts_of_one_function_in_another_order_are_a_change():
    before, after = made_up(loop("a b", 3)), made_up(loop("b a", 3))
    for graph in (*before.ranks[0].graphs, *after.ranks[0].graphs):
        graph.function, graph.line, graph.part = "forward", 1, f"submod_{graph.function}"
    assert "order" in kinds(before, after)
