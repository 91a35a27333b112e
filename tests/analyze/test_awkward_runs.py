"""Runs with a known answer, each of which needs a rule that the ordinary cases do without."""

import pytest

from tests.analyze.made_up import findings, loop, made_up, step_sizes


@pytest.mark.parametrize(
    ("script", "warm_up", "sizes"),
    [
        pytest.param(
            "init  b> b< a< opt_step  a> a> b> b< a< opt_step" + loop("a> b> b< a< opt_step", 2),
            1,
            [4, 6, 5, 5],
            id="two odd steps first",
        ),
        pytest.param(
            loop("f g .", 3) + "f g KILLED:0", 0, [2, 2, 2, 2], id="marked at the bottom, killed after a whole step"
        ),
        pytest.param("a> b> b< a< opt_step  a> b> b< b< a< opt_step", 0, [5, 6], id="an extra backward graph"),
        pytest.param(
            "embed layer head log" + loop("embed layer layer head", 3),
            0,
            [4, 4, 4, 4],
            id="a first step that lacks a layer",
        ),
        pytest.param(
            "m> m< m> m< m< opt_step" + loop("m> m< m> m< opt_step", 2),
            0,
            [6, 5, 5],
            id="an extra backward graph while accumulating",
        ),
        pytest.param(
            "m" + loop("prep m> m<", 2) + "prep m> m< sync@0  prep ValueError:0",
            1,
            [3, 3, 4, 1],
            id="a collective between two steps",
        ),
        pytest.param("score" + loop("prep m> m< score", 2), 1, [4, 4], id="a warm-up of the closing graph"),
        pytest.param(
            "sync@0"
            + loop("m> m< sync@0", 2)
            + "m> m< sync@0 sync@0 sync@0"
            + loop("m> m< sync@0", 2)
            + "m> m< ValueError:0",
            1,
            [3, 3, 5, 3, 3, 2],
            id="a warm-up collective in a job that crashed",
        ),
        pytest.param(
            loop("f g h", 2) + "f g" + loop("f g h", 3) + "f g KILLED:0",
            0,
            [3, 3, 2, 3, 3, 3, 2],
            id="a step without its end, then a kill",
        ),
        pytest.param("embed layer layer head  embed layer layer head head", 0, [4, 5], id="an extra head"),
        pytest.param(
            "opt_step  m> m< m> m< opt_step  m> m< m> m> m< opt_step"
            + loop("m> m< m> m< opt_step", 3)
            + "m> m< m> m< ValueError:0",
            1,
            [5, 6, 5, 5, 5, 4],
            id="an extra forward graph while accumulating",
        ),
        pytest.param(
            "b> b<" + loop("b> b> b<", 5) + "KILLED:0", 0, [2, 3, 3, 3, 3, 3], id="a first step without its recompute"
        ),
        pytest.param(
            "b>  b> b> b> b< b> b<  b> b> b< b> b<  b> b> b> b< b> b< m m",
            1,
            [6, 5, 8],
            id="a checkpointed step that lacks a forward graph",
        ),
        pytest.param(
            "m" + loop("prep m> m<", 2) + "prep m> m> m<", 1, [3, 3, 4], id="an extra forward graph in the last step"
        ),
        pytest.param("m>" + loop("m> opt_step", 2) + "KILLED:0", 1, [2, 2], id="no backward graphs"),
        pytest.param(loop("f f g", 2) + "f f  f f g log", 0, [3, 3, 2, 4], id="a step of layers alone"),
        pytest.param("b> b> b< sync@0  b> b> b> b<", 0, [4, 4], id="an extra checkpointed call"),
        pytest.param(loop("m> m<", 3) + "update m> m< KILLED:0", 0, [7, 2], id="killed before the optimizer ran twice"),
        pytest.param(
            "m> m< update" + loop("m> m<", 4) + "KILLED:0", 0, [3, 2, 2, 2, 2], id="an update that never comes again"
        ),
        pytest.param(loop("a a a b a a a", 4), 0, [1, 1, 2, 1, 1, 1] * 4, id="a rare graph amid calls of one function"),
        pytest.param(loop("a b a", 4), 0, [3] * 4, id="one function before and after another"),
        pytest.param(loop("start f g f g end", 3), 0, [6] * 3, id="pairs between a first and a last graph"),
    ],
)
def test_steps(script, warm_up, sizes):
    assert step_sizes(made_up(script)) == (warm_up, sizes)


@pytest.mark.parametrize(
    ("scripts", "faults"),
    [
        pytest.param(
            [loop("b> b> b< b<", 3), "b> b> other b<" + loop("b> b> b< b<", 2)],
            [([1], 0)],
            id="an odd first step is no other program",
        ),
        pytest.param(
            ["init  . f g  . g" + loop(". f g", 3), "init  . g f" + loop(". f g", 4)],
            [([1], 0), ([0], 1)],
            id="marks leave no room for a warm-up",
        ),
        pytest.param(
            [
                loop("m> m< opt_step", 5) + loop("opt_step", 2) + "m> m< KILLED:0",
                loop("m> m< opt_step", 7) + "m> m< KILLED:0",
                loop("m> m< opt_step", 7) + "m> m< KILLED:0",
            ],
            [([0], 5)],
            id="a fallback just before a kill",
        ),
        pytest.param(
            [loop("f f g", 2) + "f f  f f KILLED:0", loop("f f g", 3) + "KILLED:0"],
            [([0], 2)],
            id="only the last step is cut short",
        ),
        pytest.param(
            ["sync@0 log" + loop("f sync@0 log", 5), loop("f sync@0", 6)],
            [([0], 0)],
            id="a first step that lacks a graph, on the rank that logs",
        ),
        pytest.param(
            [
                loop("f f g", 2) + "f f g evaluate evaluate" + loop("f f g", 2),
                "f f g  f f  f f evaluate evaluate" + loop("f f", 2),
            ],
            [([1], 1)],
            id="a lasting skip beside an evaluation",
        ),
        pytest.param(
            [
                "f other" + loop("f g", 3) + "f KILLED:0",
                loop("f g", 4) + "f KILLED:0",
                loop("f g", 2) + "g f  f g  KILLED:0",
            ],
            [([0], 0), ([2], 2)],
            id="two faults and a kill",
        ),
        pytest.param(
            [loop("m> m<", 6), "init  m> m> m<" + loop("m> m<", 5)], [([1], 0)], id="a warm-up and an extra call"
        ),
        pytest.param([loop(". f g", 5), loop(". f g", 4) + ". f g g"], [([1], 4)], id="an extra call at the very end"),
        pytest.param(
            [
                loop("prep m> m< score log", 4) + "m> prep m< score log",
                loop("prep m> m< score", 2) + "prep m> m< score score" + loop("prep m> m< score", 2),
            ],
            [([1], 2), ([0], 4)],
            id="faults on both of two ranks",
        ),
        pytest.param(
            ["sync@0 f" + loop("f sync@0", 2) + "f KILLED:0", loop("f sync@0", 4) + "f KILLED:0"],
            [],
            id="a warm-up in another order, then a kill",
        ),
        pytest.param(
            [
                loop("f g h  f g h evaluate evaluate", 3) + "f g h",
                "f g h h" + loop("f g h evaluate evaluate  f g h", 3),
            ],
            [([1], 0)],
            id="an extra call before the first evaluation",
        ),
        pytest.param(
            [loop("f sync@0 log", 7) + "f KILLED:0", loop("f sync@0", 2) + "sync@0  f sync@0  f KILLED:0"],
            [([1], 2)],
            id="a skip on a rank that was killed early",
        ),
        pytest.param(
            [
                "m> m< sync@0  m> sync@0 evaluate evaluate  m> m< sync@0  m> m< sync@0 evaluate evaluate  KILLED:0",
                loop("m> m< sync@0  m> m< sync@0 evaluate evaluate", 2) + "m> KILLED:0",
            ],
            [([0], 1)],
            id="a skip in a step that evaluates, then a kill",
        ),
        pytest.param(
            ["init  f g g h log" + loop("f g h log", 3), loop("f g h", 4)],
            [([0], 0)],
            id="an extra call on the rank that logs",
        ),
        pytest.param(
            [". f g log  . f g  . f g log  . f", "init" + loop(". f g", 4), "init" + loop(". f g", 4)],
            [([0], 3)],
            id="a skip at the end, after different warm-ups",
        ),
        pytest.param(
            [loop("a> b> b< a<", 3), "a> b> b< a<" + loop("b> b<", 2)],
            [([1], 1)],
            id="a lasting skip of the outer function",
        ),
        pytest.param(
            ["f h" + loop("f g h", 2), "f g h  f g h h  f g h"],
            [([0], 0), ([1], 1)],
            id="a first step that lacks its middle",
        ),
        pytest.param(
            [loop("m> m< sync@0", 6), loop("m> m< sync@0", 6), "m> sync@0 m<" + loop("m> m< sync@0", 5)],
            [([2], 0)],
            id="a reordering inside the first training step",
        ),
        pytest.param(
            [loop("f f g", 5) + "f f KILLED:0", "f g" + loop("f f g", 2) + "f f KILLED:0"],
            [([1], 0)],
            id="a short first step, then a kill",
        ),
        pytest.param(
            [
                "m> m< opt_step  other m< opt_step  m> m< opt_step  m> m< KILLED:0",
                loop("m> m< opt_step", 3) + "m> m< KILLED:0",
            ],
            [([0], 1)],
            id="a replaced graph, then a kill",
        ),
        pytest.param(
            [
                ". f g  . f g evaluate  . f g  . f g evaluate  . f g",
                "g f  . f g  . f g evaluate  . f g  . f g evaluate  . f g",
            ],
            [],
            id="a warm-up that looks like a marked step",
        ),
        pytest.param(
            [loop("a b c d e f", 5), loop("a b c d e f", 5, s2="a c d f")], [([1], 2)], id="two skips in a step are one"
        ),
        pytest.param(
            [loop("f g", 12, s1="f"), loop("f g", 12, s1="f", s5="f", s6="f", s7="f")],
            [([], 5)],
            id="an odd step that both have run",
        ),
        pytest.param(
            [loop("f g", 12, s1="f", s5="f"), loop("f g", 12, s4="f", s5="f", s6="f")],
            [([], 1), ([], 4)],
            id="steps in a row are no schedule",
        ),
    ],
)
def test_order(scripts, faults):
    found = [finding for finding in findings(*scripts) if finding.kind == "divergence" and finding.severity != "info"]
    assert [(finding.ranks, finding.step) for finding in found] == faults


@pytest.mark.parametrize(
    ("scripts", "kind", "blamed"),
    [
        pytest.param(
            [
                "f g sync@0  f g f g sync@0" + loop("f g sync@0", 3),
                loop("f g sync@0", 5) + "f g sync@0! RuntimeError:0",
            ],
            "raised",
            [0],
            id="an exit that strands a collective",
        ),
        pytest.param(
            [
                loop("f g sync@0", 5) + "f g? KILLED:0",
                loop("f g sync@0", 3) + "f g f g sync@0  f g sync@0  f g sync@0? KILLED:0",
                loop("f g sync@0", 5) + "f g sync@0? KILLED:0",
            ],
            "died-in-graph",
            [0],
            id="a death after ranks agreed again",
        ),
        pytest.param(
            [loop("f g sync@0", 5), "f g sync@0  f h sync@0" + loop("f g sync@0", 3) + "f g sync@0? KILLED:60"],
            "hang",
            [0],
            id="an exit after an earlier difference",
        ),
        pytest.param(
            [loop("m> m< |", 5), loop("m> m< |", 4) + "m> m< log |  m> m< KILLED:60"],
            "hang",
            [0],
            id="a log line is no reason for a hang",
        ),
        pytest.param(
            [loop("m> m< sync@0", 5) + "m> m< sync@0? KILLED:0", loop("m> m< sync@0", 4) + "m> m< mean@0  KILLED:0"],
            "killed",
            [],
            id="another function with the same collective",
        ),
        pytest.param(
            ["f g sync@0  f g sync@0! RuntimeError:0", "f g sync@0  f RuntimeError:0"],
            "crashed",
            [1],
            id="a RuntimeError outside the collective",
        ),
        pytest.param(
            [
                loop("m> m< sync@0", 5) + "m> m< sync@0! DistNetworkError:0",
                loop("m> m< sync@0", 4) + "m> m< m sync@0  m> m<? KILLED:0",
            ],
            "died-in-graph",
            [1],
            id="a death after an extra graph",
        ),
        pytest.param(["m> m< |  ValueError:60", "m> m< |  KILLED:0"], "crashed", [0], id="an exception after a pause"),
        pytest.param(
            ["f g |  f g f g |" + loop("f g |", 3) + "f g DistBackendError:60", loop("f g |", 5) + "f KILLED:60"],
            "hang",
            [1],
            id="a timeout after an odd step",
        ),
        pytest.param(
            [
                loop("m> m< sync@0", 5) + "KILLED:60",
                "m> m< sync@0  m> m< m sync@0" + loop("m> m< sync@0", 3) + "m> m< sync@0? KILLED:60",
            ],
            "hang",
            [0],
            id="stuck between steps after an odd one",
        ),
        pytest.param(
            [loop("+900 m> m< |", 2) + "+900 m> m< DistBackendError:60", loop("+900 m> m< |", 2)],
            "hang",
            [1],
            id="a timeout after an exit",
        ),
        pytest.param(
            ["+900 m> m< |  +900 m> m< DistNetworkError:0", "+900 m> m< |  +900 m> m<? KILLED:0"],
            "died-in-graph",
            [1],
            id="a lost connection is not its own error",
        ),
        pytest.param(
            ["f g |  KeyboardInterrupt:60", "f g |  f g KeyboardInterrupt:60"],
            "hang",
            [0],
            id="interrupted by hand after a long wait",
        ),
        pytest.param(
            ["f g sync@0", "f g sync@0  f g sync@0! DistNetworkError:0"],
            "raised",
            [0],
            id="an exit that makes a collective raise",
        ),
        pytest.param(
            [loop("+900 m> m< |", 5) + "+900 m> m< RuntimeError:0", loop("+900 m> m< |", 5) + "+900 RuntimeError:0"],
            "crashed",
            [1],
            id="of two RuntimeErrors, the one that got less far",
        ),
        pytest.param(
            [loop("f g |", 2) + "f! RuntimeError:0", loop("f g |", 2) + "KILLED:0"],
            "raised",
            [0],
            id="a RuntimeError from a graph",
        ),
        pytest.param(
            [loop("f g sync@0", 4) + "f g mean@0  f KILLED:0", loop("f g sync@0", 5) + "f g sync@0? KILLED:60"],
            "died",
            [0],
            id="a death after a difference that healed",
        ),
        pytest.param(
            [
                loop("+900 m> m< sync@0", 5) + "+900 KILLED:0",
                loop("+900 m> m< sync@0", 4) + "+900 m> m< +900 m> m< sync@0  +900 m> m< sync@0? KILLED:60",
            ],
            "died",
            [0],
            id="a death after an extra pass on another rank",
        ),
        pytest.param(
            [loop("f g |", 5) + "f g KILLED:0", loop("f g |", 4) + "f g log |  f g KILLED:60"],
            "died",
            [0],
            id="an extra graph that is no backward pass",
        ),
        pytest.param(
            ["m> m< |  m> m< KILLED:0", "m> m< |  m>? KILLED:0"],
            "died-in-graph",
            [1],
            id="a death in a graph with eager collectives",
        ),
        pytest.param(
            [loop("f sync@0 gather@1", 4) + end for end in ("f sync@0? KILLED:9", "f sync@0 gather@1? KILLED:9")],
            "hang",
            [0],
            id="all in collectives, one behind",
        ),
        pytest.param(
            [loop("f g", 4) + "f? KILLED:0", loop("f g", 5)],
            "died-in-graph",
            [0],
            id="a death while the other exits well",
        ),
        pytest.param(
            [loop("f sync@0", 4) + "f sync@0? KILLED:0"], "died-in-graph", [0], id="alone, a collective is any graph"
        ),
        pytest.param(
            [loop("f g", 4) + end for end in ("KeyboardInterrupt:0", "f RuntimeError:0")],
            "crashed",
            [1],
            id="an exception beside an interrupt",
        ),
        pytest.param(
            [loop("f g |", 4) + end for end in ("KILLED:9", "f g KILLED:60")],
            "hang",
            [0],
            id="stuck before it was killed",
        ),
        pytest.param(
            [loop("f g |", 4) + end for end in ("KILLED:2", "f g KILLED:60")],
            "hang",
            [0],
            id="stuck briefly before it was killed",
        ),
        pytest.param(
            ["f+900 g |" + loop("f g |", 4) + end for end in ("f? KILLED:0", "f g KILLED:0.5")],
            "died-in-graph",
            [0],
            id="a slow first call is no excuse",
        ),
        pytest.param(
            [loop("m> m< |", 6) + "KILLED:0", loop("m> m< |", 6, s2="m>") + "KILLED:0"],
            "killed",
            [],
            id="a skipped backward pass, but no one is stuck",
        ),
        pytest.param(
            [
                loop(". f sync@0", 8) + ". KILLED:9",
                loop(". f sync@0", 8, s1=". f", s4=". f sync@0 sync@0") + ". f sync@0? KILLED:9",
            ],
            "hang",
            [0],
            id="a late collective long ago",
        ),
    ],
)
def test_how_the_job_ended(scripts, kind, blamed):
    (end,) = [finding for finding in findings(*scripts) if finding.kind not in ("divergence", "collective-mismatch")]
    assert (end.kind, end.ranks) == (kind, blamed)
