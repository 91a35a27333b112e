from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.steps.alphabet import common_prefix
from graphtrace.model import Compile, CompileId, Span
from tests.analyze.made_up import EPOCH, MS, dump_of, loop, made_up, step_sizes

TRAIN = " model> model< opt_step "
PASS = " model> model< "
LAYERS = " block> " * 4 + " block< " * 4


@pytest.mark.parametrize(
    ("script", "warm_up", "sizes"),
    [
        pytest.param(loop("f", 5), 0, [1] * 5, id="one graph"),
        pytest.param("f g h", 0, [3], id="nothing repeats"),
        pytest.param(PASS, 0, [2], id="one pass"),
        pytest.param(loop(TRAIN, 2), 0, [3, 3], id="two steps"),
        pytest.param(loop(LAYERS, 3), 0, [8] * 3, id="one block for every layer"),
        pytest.param(loop("a> m> " * 3 + "m< a< " * 3, 3), 0, [12] * 3, id="two graphs a layer"),
        pytest.param(loop("b> " * 3 + "b> b< " * 3, 4), 0, [9] * 4, id="checkpointed layers"),
        pytest.param(loop("a> m> " * 3 + "a> m> m< a< " * 3, 4), 0, [18] * 4, id="checkpointed pairs"),
        pytest.param(loop("b> b> b<", 4, s2="b> b> b> b< b> b<"), 0, [3, 3, 6, 3], id="two checkpointed calls"),
        pytest.param(loop("s> s> s< s> s< s> s< s<", 3), 0, [8] * 3, id="one forward, one backward"),
        pytest.param(loop(PASS * 4 + "opt_step", 3), 0, [9] * 3, id="accumulation"),
        pytest.param(loop(PASS * 3 + "clip_grads", 3), 0, [7] * 3, id="accumulation with an eager optimizer"),
        pytest.param(loop(PASS * 2 + "grad_norm", 3), 0, [2, 3] * 3, id="gradients that are only logged"),
        pytest.param(loop("f g", 4, s0="f log g"), 0, [3, 2, 2, 2], id="odd first step of inference"),
        pytest.param(loop(PASS * 2 + "opt_step", 2), 0, [5] * 2, id="short accumulation"),
        pytest.param(loop(LAYERS * 3 + "opt_step", 3), 0, [25] * 3, id="accumulation over layers"),
        pytest.param(loop(PASS * 4 + "update", 4, s2=PASS + "update"), 0, [9, 9, 3, 9], id="short batch"),
        pytest.param(loop(PASS * 2 + "update", 4, s2=PASS * 3 + "update"), 0, [5, 5, 7, 5], id="long batch"),
        pytest.param(loop(TRAIN, 5, s2=PASS), 0, [3, 3, 2, 3, 3], id="skipped optimizer"),
        pytest.param(loop(TRAIN * 3 + "model " * 5, 3), 0, [3, 3, 8] * 3, id="evaluation"),
        pytest.param(loop(PASS * 3 + "model> " * 4, 3), 0, [2, 2, 6] * 3, id="evaluation with gradients"),
        pytest.param(
            loop("prep model> model< " * 3 + "prep model " * 2, 2), 0, [3, 3, 7] * 2, id="shared preprocessing"
        ),
        pytest.param(loop(PASS * 2 + "norms", 4), 0, [2, 3] * 4, id="logging every other step"),
        pytest.param(loop(TRAIN * 3 + "update_ema", 3), 0, [3, 3, 4] * 3, id="a rarer update"),
        pytest.param(loop(PASS * 3 + "model> aux> aux< model<", 3), 0, [2, 2, 2, 4] * 3, id="a rare extra loss"),
        pytest.param(loop("gen> disc> disc< disc> disc< gen<", 3), 0, [6] * 3, id="two passes a step"),
        pytest.param("model " * 50 + loop(TRAIN, 3), 50, [3] * 3, id="evaluation first"),
        pytest.param("model> " + loop(TRAIN, 3), 1, [3] * 3, id="warm-up forward"),
        pytest.param("sync@0 " + loop(PASS + "sync@0", 3), 1, [3] * 3, id="warm-up collective"),
        pytest.param("init " + loop("f g", 4), 1, [2] * 4, id="set-up graph"),
        pytest.param("f f " + loop("f g", 4), 2, [2] * 4, id="warm-up of one function"),
        pytest.param("g f " + loop("f g", 5), 2, [2] * 5, id="warm-up in another order"),
        pytest.param(loop("prep model> model< report", 4), 0, [4] * 4, id="graphs round the pass"),
        pytest.param(loop(TRAIN, 4, s0="model> init model< opt_step"), 0, [4, 3, 3, 3], id="odd first step"),
        pytest.param(loop(LAYERS, 5, s2="block> " * 5 + "block< " * 5), 0, [8, 8, 10, 8, 8], id="an extra layer"),
        pytest.param(loop(LAYERS, 5, s2="block> block<"), 0, [8, 8, 2, 8, 8], id="dropped layers"),
        pytest.param(loop("embed " + "layer " * 6 + "head", 3), 0, [8] * 3, id="inference layers"),
        pytest.param(loop("f " * 6 + "g", 3), 0, [7] * 3, id="unnamed layers"),
        pytest.param(loop("attn mlp " * 4 + "head", 3), 0, [9] * 3, id="named pairs"),
        pytest.param(loop("f g " * 3 + "h", 3), 0, [2, 2, 3] * 3, id="periodic inference"),
        pytest.param(loop("f f log_stats", 3), 0, [1, 2] * 3, id="periodic log"),
        pytest.param(loop("f#4 g", 2) + loop("f#8 g", 3), 0, [2] * 5, id="recompile"),
        pytest.param(loop(TRAIN, 3) + "model>? KILLED:0", 0, [3, 3, 3, 1], id="cut short"),
        pytest.param(PASS + "sync@0 model> KILLED:0", 0, [3, 1], id="cut in the second step"),
        pytest.param(LAYERS + "block> KILLED:0", 0, [8, 1], id="cut in the second step's layers"),
        pytest.param(loop(PASS * 3 + "update", 2) + PASS * 2 + "KILLED:0", 0, [7, 7, 4], id="cut while accumulating"),
    ],
)
def test_steps_are_inferred(script, warm_up, sizes):
    assert step_sizes(made_up(script)) == (warm_up, sizes)


@pytest.mark.parametrize(
    ("script", "warm_up", "sizes"),
    [
        pytest.param(loop(". f f", 3), 0, [2] * 3, id="at the top"),
        pytest.param(loop("f f .", 3), 0, [2] * 3, id="at the bottom"),
        pytest.param("f f " + loop(". f f", 3), 2, [2] * 3, id="at the top, after a warm-up"),
        pytest.param(loop("f f .", 3) + "f? KILLED:0", 0, [2, 2, 2, 1], id="at the bottom, cut short"),
        pytest.param(loop("f f .", 3) + "g", 0, [2, 2, 3], id="at the bottom, then more"),
        pytest.param(loop(". f", 4, s1=".", s3="."), 0, [1, 0, 1, 0], id="steps without graphs"),
        pytest.param(loop("f f .", 3) + "f ValueError:0", 0, [2, 2, 2, 1], id="at the bottom, then an exception"),
        pytest.param(loop("f f .", 3) + "ValueError:0", 0, [2, 2, 2], id="an exception after the loop"),
        pytest.param(". . .", 0, [0, 0, 0], id="no graphs at all"),
    ],
)
def test_step_marks_override(script, warm_up, sizes):
    assert step_sizes(made_up(script)) == (warm_up, sizes)


def test_a_step_that_lacks_its_passes_counts_only_after_a_fallback_to_eager():
    script = loop(PASS + "mean", 8, s3="mean", s4="mean", s5="mean")
    assert step_sizes(made_up(script)) == (0, [3, 3, 6, 3, 3])
    trace = made_up(script)
    trace.ranks[0].compiles.append(Compile(CompileId(0, 8), status="limit"))
    assert step_sizes(trace) == (0, [3, 3, 3, 1, 1, 1, 3, 3])


def test_other_ranks_settle_what_one_order_leaves_open():
    assert step_sizes(made_up(loop("f g", 5), loop("f g", 5, s3="f f g")), 1) == (0, [2, 2, 2, 3, 2])
    assert step_sizes(made_up(loop("f g", 6), loop("f g", 6, s3="f")), 1) == (0, [2, 2, 2, 1, 2, 2])


def test_step_time_is_split_into_graphs_compiling_and_the_rest():
    trace = made_up(loop("+5 f+9 g", 4, s2="+105 f+9 g"))
    span = Span("compile", EPOCH + 33 * MS, 100 * MS)
    trace.ranks[0].compiles.append(Compile(CompileId(0, 1), start_ns=span.start_ns, spans=[span]))
    steps = Analysis(trace).steps[0]
    assert steps.graph_ns.tolist() == [11 * MS] * 4
    assert steps.compile_ns.tolist() == [0, 0, 100 * MS, 0]
    assert steps.between_ns[1:].tolist() == [5.2 * MS] * 3
    assert (steps.start_ns + steps.duration_ns)[:-1].tolist() == steps.start_ns[1:].tolist()


def test_the_usual_step_is_pattern_zero():
    steps = Analysis(made_up(loop(TRAIN, 5, s0=TRAIN + "model", s3=TRAIN + "model"))).steps[0]
    assert (steps.usual, steps.pattern.tolist()) == (1, [1, 0, 0, 1, 0])


def test_ranks_are_grouped_by_content():
    analysis = Analysis(made_up(loop("f#8 g", 3), loop("f g", 3), loop("f g", 3), loop("f g", 3, s1="g")))
    assert analysis.groups == [[1, 2], [0], [3]]
    assert analysis.order_groups == [[0, 1, 2], [3]]
    assert [analysis.odd_steps(rank) for rank in range(4)] == [[], [], [], [1]]


@given(st.text("ab", max_size=80), st.text("ab", max_size=5), st.text("ab", max_size=5))
def test_common_prefix_is_exact(shared, a, b):
    expected = len(shared) + next((i for i, (x, y) in enumerate(zip(a + "1", b + "2", strict=False)) if x != y))
    assert common_prefix("x" + shared + a, shared + b, 1) == expected


WORDS = st.sampled_from(["f", "g", "m>", "m<", "m>#8", "opt_step", "sync@0", "gather@1", "f#tanh", "f!", "."])
ENDINGS = st.sampled_from([[], [], ["KILLED:0"], ["KILLED:60"], ["sync@0?", "KILLED:9"], ["f!", "ValueError:0"]])


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.lists(WORDS, max_size=6), st.integers(0, 5), st.lists(WORDS, max_size=4), ENDINGS),
        min_size=1,
        max_size=4,
    )
)
def test_any_orders_give_sound_steps_and_findings(ranks):
    trace = made_up(*(step * count + odd + ranks[0][0] * 2 + ending for step, count, odd, ending in ranks))
    for number, steps in Analysis(trace).steps.items():
        assert steps.warm_up + (steps.end - steps.first).sum() == len(trace.ranks[number].executions)
        assert (steps.end >= steps.first).all()
        assert not steps.timed or (steps.between_ns >= 0).all()
    for finding in graphtrace.diagnose(trace).findings:
        assert set(finding.ranks) <= set(trace.ranks)
        assert finding.spot is None or (finding.spot.index or 0) <= max(
            len(trace.ranks[finding.spot.rank].executions) - 1, 0
        )
    assert {change.kind for change in graphtrace.diff(trace, trace).changes} <= {"ending"}


def step_after(*scripts, compiling=None, graphs=()):
    trace = made_up(*(f"{script} KILLED:0" for script in scripts))
    graph = next((graph for graph in trace.ranks[0].graphs if graph.function == compiling), None)
    entry = graph and Compile(CompileId(0, 1), graph.function, graph.filename, graph.line, graphs=list(graphs))
    return Analysis(trace).step_after(0, entry)


def test_the_step_that_a_rank_is_in_after_its_last_execution():
    three = loop("f g h", 3)
    assert step_after(three) == 3
    assert step_after(loop(". f g h", 3)) == 2
    assert step_after(three + "f g") == step_after(three + "f h") == step_after(three + "f g h log") == 3
    assert step_after("f g h") == 0
    assert step_after("") is None
    assert step_after(three + "f g h log", three + "f g h log f") == 4
    assert step_after(three + "f g", three + "f g h f") == 3


def test_a_compile_opens_the_next_step_only_if_it_is_of_the_first_function():
    three = loop("f g h", 3)
    assert (step_after(three, compiling="f"), step_after("f g h", compiling="f")) == (3, 1)
    assert step_after(three, compiling="h") == step_after(three, loop("f g h", 4), compiling="h") == 2
    assert step_after(three, compiling="f", graphs=["made"]) == 2
    assert step_after(three + "f h", compiling="f") == 3


@pytest.mark.parametrize(
    ("function", "file", "op", "is_optimizer"),
    [
        ("step", "/lib/torch/optim/sgd.py", "relu", True),
        ("step", "train.py", "copy_", True),
        ("step", "train.py", "_foreach_add", True),
        ("decode", "train.py", "copy_", False),
        ("reduce", "train.py", "relu", False),
    ],
)
def test_what_is_taken_for_the_optimizer(function, file, op, is_optimizer):
    trace = made_up(loop(PASS * 2 + function, 3))
    graph = trace.ranks[0].graphs[-1]
    text = graph.dumps["post_grad_graph"].text.replace("relu", op)
    graph.filename, graph.dumps = file, {"post_grad_graph": dump_of("post_grad_graph", text)}
    assert step_sizes(trace)[1] == ([5] if is_optimizer else [2, 3]) * 3


def test_marked_steps_are_timed_from_mark_to_mark():
    assert Analysis(made_up(loop(". f +10", 3) + ".")).steps[0].duration_ns[:3].tolist() == [11.1 * MS] * 3
    assert Analysis(made_up(". +5 . +7 .")).steps[0].duration_ns[:2].tolist() == [5 * MS, 7 * MS]


def test_steps_without_times_have_no_times():
    trace = made_up(loop("f g", 3))
    rank = trace.ranks[0]
    rank.executions, rank.order_source = replace(rank.executions, start_ns=np.full(6, -1)), "pytorch"
    steps = Analysis(trace).steps[0]
    for column in (steps.start_ns, steps.duration_ns, steps.graph_ns, steps.compile_ns, steps.between_ns):
        assert column.tolist() == [-1] * 3


def test_with_no_one_to_blame_the_step_is_odd_on_every_side():
    analysis = Analysis(made_up("g f " + loop("f g", 5, s3="f x"), "f g " + loop("f g", 5, s3="f y")))
    assert analysis.odd_steps(0) == analysis.odd_steps(1) == [3]
