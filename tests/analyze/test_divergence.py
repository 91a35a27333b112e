import random

import pytest

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.model import Gap, Problem
from tests.analyze.made_up import brief, compiled, findings, loop, made_up

PAIR = "encode reduce"
TRAIN = "embed> body> body< embed< opt_step"


def generated_step(chance):
    names = [f"part{letter}" for letter in "abcdef"[: chance.randint(2, 6)]]
    if chance.random() < 0.4:
        return names
    layers = [name for name in names for _ in range(chance.choice([1, 1, 3]))]
    passes = [f"{name}>" for name in layers] + [f"{name}<" for name in reversed(layers)]
    return chance.choice([passes, [*passes, "opt_step"], [*passes, *passes, "opt_step"]])


def plant(fault, order, at, chance):
    if fault == "skip":
        return order[:at] + order[at + 1 :]
    if fault == "extra":
        return [*order[:at], chance.choice(["stray", order[at - 1]]), *order[at:]]
    if fault == "swap":
        return [*order[:at], order[at + 1], order[at], *order[at + 2 :]]
    return [*order[:at], "KILLED:30"]


@pytest.mark.parametrize("fault", ["skip", "extra", "swap", "stop", None])
def test_a_planted_fault_is_named(fault):
    for seed in range(60):
        chance = random.Random(seed)
        step, steps = generated_step(chance), chance.randint(5, 12)
        size = chance.choice([2, 2, 3, 4, 8, 64 if seed % 6 == 0 else 5])
        order = step * steps
        # Within a run of equal graphs a fault shows only at the run's end, so that is where it is planted.
        places = [i for i in range(len(step), len(order) - 1) if order[i - 1] != order[i] != order[i + 1]]
        places = [i for i in places if i % len(step) or fault != "extra"]
        if not places:
            continue
        culprit, at = chance.randrange(size), chance.choice(places)
        scripts = [[*order[: at + 1], "KILLED:30"] if fault == "stop" else order] * size
        if fault:
            scripts[culprit] = plant(fault, order, at, chance)
        found = findings(*scripts)
        if fault is None:
            assert found == [], seed
            continue
        assert [(f.kind, f.ranks) for f in found] == [("hang" if fault == "stop" else "divergence", [culprit])], seed
        assert (found[0].step, found[0].index) == (at // len(step), at - (fault == "stop")), seed


@pytest.mark.parametrize("fault", ["skip", "extra", "swap", "stop", "no evaluation", None])
def test_with_periodic_evaluation_a_healthy_rank_is_never_blamed(fault):
    named = 0
    for seed in range(150):
        chance = random.Random(seed)
        step, every = generated_step(chance), chance.randint(2, 5)
        batch = chance.choice([["evaluate"], ["evaluate", "metrics"], ["parta", "metrics"]][: 2 + (">" in step[0])])
        evaluating = step + batch * chance.randint(1, 3)
        # With one evaluation in a run, a rank that skips it cannot be told from another that alone evaluates.
        steps = ([step] * (every - 1) + [evaluating]) * chance.randint(2, 4) + [step]
        odd = chance.randrange(every - 1, len(steps), every) if seed % 4 else chance.randrange(1, len(steps) - 1)
        order = [word for words in steps for word in words]
        start = sum(map(len, steps[:odd]))
        at = start + chance.randrange(len(steps[odd]))
        size = chance.choice([2, 2, 2, 3, 4])
        culprit = chance.randrange(size)
        scripts = [[*order[: at + 1], "KILLED:30"] if fault == "stop" else order] * size
        if fault == "no evaluation":
            scripts[culprit] = order[: start + len(step)] + order[start + len(steps[odd]) :]
        elif fault:
            scripts[culprit] = plant(fault, order, at, chance)
        blamed = {number for finding in findings(*scripts) for number in finding.ranks}
        assert blamed <= ({culprit} if fault else set()), seed
        named += bool(blamed)
    assert fault is None or named >= 90, "silence blames no healthy rank either"


@pytest.mark.parametrize("culprit", [0, 1])
@pytest.mark.parametrize("evaluations", [[4], [1, 4], [1, 4, 5], [1, 4, 7]])
def test_skipping_the_optimizer_in_a_step_that_also_evaluates(culprit, evaluations):
    odd = {f"s{step}": f"{TRAIN} score score" for step in evaluations}
    scripts = [loop(TRAIN, 9, **odd)] * 2
    scripts[culprit] = loop(TRAIN, 9, **odd | {"s4": odd["s4"].replace("opt_step", "")})
    (finding,) = findings(*scripts)
    assert brief(finding) == ("divergence", "warning", [culprit], 4)
    assert f"rank {culprit} skipped opt_step" in finding.message


@pytest.mark.parametrize(
    "scripts",
    [
        pytest.param([loop(TRAIN, 7, s3=TRAIN + " score" * n) for n in (4, 5)], id="one evaluation of two lengths"),
        pytest.param(
            [loop(TRAIN, 9, **{f"s{n}": f"{TRAIN} score" for n in steps}) for steps in ([1, 3, 8], [1, 8])],
            id="an evaluation on no schedule",
        ),
        pytest.param(["f " + loop(TRAIN + " f", 5), loop(TRAIN + " f", 5)], id="a warm-up"),
        pytest.param(["f sync@0? KILLED:9", "f gather@1? KILLED:9"], id="no step has ended"),
    ],
)
def test_where_neither_side_is_further_from_the_usual_step_no_one_is_blamed(scripts):
    for either in (scripts, scripts[::-1]):
        assert {tuple(finding.ranks) for finding in findings(*either)} == {()}


@pytest.mark.parametrize("culprit", [0, 1])
@pytest.mark.parametrize(
    ("odd", "step", "index", "words"),
    [
        ("reduce", 0, 0, "skipped encode (train.py:"),
        ("reduce", 4, 8, "skipped encode"),
        ("encode", 0, 1, "skipped reduce"),
        ("encode", 4, 9, "skipped reduce"),
        ("encode encode reduce", 2, 5, "ran an extra encode"),
        ("reduce encode", 4, 8, "changed the order to reduce"),
        ("other reduce", 2, 4, "ran other"),
    ],
)
def test_of_two_ranks_the_one_that_leaves_its_habit_is_blamed(culprit, odd, step, index, words):
    scripts = [loop(PAIR, 5)] * 2
    scripts[culprit] = loop(PAIR, 5, **{f"s{step}": odd})
    (finding,) = findings(*scripts)
    assert (*brief(finding), finding.index) == ("divergence", "warning", [culprit], step, index)
    assert f"rank {culprit} {words}" in finding.message


def test_a_skipped_function_is_one_finding_with_its_backward():
    (finding,) = findings(loop(TRAIN, 6), loop(TRAIN, 6, s3="body> body< opt_step"))
    assert (*brief(finding), finding.index, finding.functions) == ("divergence", "warning", [1], 3, 15, ["embed"])


def test_the_minority_is_blamed_even_if_it_kept_its_habit():
    odd = loop(PAIR, 6, s0=f"{PAIR} check", s3=f"{PAIR} check")
    (finding,) = findings(odd, loop(PAIR, 6, s0=f"{PAIR} check"), odd)
    assert brief(finding) == ("divergence", "warning", [1], 3)
    assert "skipped check" in finding.message


def test_a_rank_that_misses_a_periodic_graph_is_blamed():
    every_third = {f"s{step}": f"{TRAIN} check" for step in (0, 3, 6, 9)}
    (finding,) = findings(loop(TRAIN, 11, **every_third), loop(TRAIN, 11, **every_third | {"s6": TRAIN}))
    assert brief(finding) == ("divergence", "warning", [1], 6)


def test_without_majority_or_habit_no_one_is_blamed():
    (finding,) = findings(*(loop(PAIR, 6, s3=f"encode {other}") for other in ("left", "left", "right", "right")))
    assert (finding.ranks, finding.step, finding.index) == ([], 3, 7)
    assert "ranks 0, 1 ran left" in finding.message and "ranks 2, 3 ran right" in finding.message


def test_repeats_of_one_difference_are_folded():
    (finding,) = findings(
        loop(TRAIN, 9), loop(TRAIN, 9, **dict.fromkeys(["s2", "s5", "s6"], TRAIN.replace("opt_step", "")))
    )
    assert finding.step == 2 and "steps 5, 6" in finding.message


def test_a_lasting_change_is_reported_where_it_starts():
    (finding,) = findings(loop("a b c", 12), loop("a b c", 2) + loop("a c", 10))
    assert (*brief(finding), finding.index) == ("divergence", "warning", [1], 2, 7)


def test_an_order_that_is_always_another():
    (finding,) = findings(loop("a b", 5), loop("b a", 5), loop("a b", 5))
    assert (*brief(finding), finding.index) == ("divergence", "warning", [1], 0, 0)


def test_a_rank_that_ends_early():
    (finding,) = findings(loop(PAIR, 6), loop(PAIR, 6), loop(PAIR, 4))
    assert brief(finding) == ("divergence", "warning", [2], 4)
    assert "ended without running" in finding.message


@pytest.mark.parametrize(
    "scripts",
    [
        pytest.param([loop(f"{TRAIN} sync@0 summary", 6), *[loop(f"{TRAIN} sync@0", 6)] * 3], id="rank 0 logs"),
        pytest.param([loop(TRAIN, 6, s2=TRAIN + " body" * 40), loop(TRAIN, 6)], id="rank 0 evaluates"),
        pytest.param([loop(TRAIN, 6) + "export", loop(TRAIN, 6)], id="rank 0 saves"),
        pytest.param(["init " + loop(TRAIN, 6), loop(TRAIN, 6)], id="rank 0 sets up"),
        pytest.param([loop(f"f#{size} sync@0", 5) for size in (4, 8, 6)], id="batch shapes"),
        pytest.param([loop("first> first> first< first<", 4), loop("last> last< last> last<", 4)], id="pipeline"),
        pytest.param([loop("s> s> s< s<", 4), loop("s> s< s> s<", 4)], id="pipeline of one function"),
        pytest.param([loop("s> s> s> s< s< s<", 4), loop("s> s> loss> loss< s< s<", 4)], id="uneven pipeline"),
        pytest.param([loop(f"f sync@{1 + rank // 2} sync@0", 4) for rank in range(4)], id="subgroups"),
    ],
)
def test_healthy_differences_are_only_information(scripts):
    assert {finding.severity for finding in findings(*scripts)} == {"info"}


@pytest.mark.parametrize(("step", "batch"), [("m> m< score", "m score"), ("prep m> m<", "prep m")])
@pytest.mark.parametrize("last", [3, 7])
def test_an_evaluation_on_rank_0_may_share_functions_with_training(step, batch, last):
    (finding,) = findings(loop(step, 8, **{f"s{last}": step + loop(batch, 5)}), loop(step, 8))
    assert brief(finding)[:3] == ("divergence", "info", [])  # rank 1 may as well have skipped it
    assert "without gradients, 5 times" in finding.message


def test_stages_that_share_a_function_are_told_from_replicas_by_taking_turns():
    stages = "s>#embedding +90 s<#embedding +1", "+30 s> +30 s< +31", "+45 s> s< +46"
    (finding,) = findings(*(loop(stage, 12) for stage in stages))
    assert brief(finding) == ("graph-mismatch", "info", [], 0)
    replicas = "s>#embedding s<#embedding", "s> s<", "s> s<"
    assert brief(findings(*(loop(step, 12) for step in replicas))[0]) == ("graph-mismatch", "warning", [0], 0)


def test_a_harmless_difference_does_not_hide_a_fatal_one():
    step = f"{PAIR} sync@0"
    first, *_ = found = findings(
        "encode reduce sync@0" + loop(f"{step} summary", 8),
        "reduce encode sync@0" + loop(step, 8, s2="reduce sync@0"),
        "encode reduce sync@0" + loop(step, 8, s5=PAIR),
    )
    assert (first.severity, first.ranks, first.step) == ("error", [2], 5)
    assert ("divergence", "warning", [1], 2) in map(brief, found)


def test_ranks_are_not_compared_past_lost_executions():
    trace = made_up(loop(PAIR, 9), loop(PAIR, 3) + "reduce " + loop(PAIR, 2))
    trace.ranks[1].gaps.append(Gap(6, 7))
    diagnosis = graphtrace.diagnose(trace)
    assert diagnosis.findings == []
    assert any("gap on rank 1" in line for line in diagnosis.not_checked)


def test_an_unreliable_order_is_compared_only_by_length():
    trace = made_up(loop(PAIR, 5), loop(PAIR, 5, s3="reduce"))
    for rank in trace.ranks.values():
        rank.order_source = "pytorch"
        rank.graphs[0].compile_id = None
    diagnosis = graphtrace.diagnose(trace)
    assert "10 on rank 0 and 9 on rank 1" in diagnosis.findings[0].message
    assert not any("order" in line for line in diagnosis.checked)


def test_orders_that_differ_everywhere_stay_cheap_and_say_so():
    chance = random.Random(0)
    scripts = [[word for _ in range(150) for word in ["a", "b", "c", "d"] if chance.random() > 0.1] for _ in range(200)]
    diagnosis = graphtrace.diagnose(made_up(loop("a b c d", 150), *scripts))
    assert len(diagnosis.findings) < 20
    assert any("too many places" in line for line in diagnosis.not_checked)


def test_other_ops_are_shown_and_the_minority_blamed():
    (finding,) = findings(loop("f g", 4), loop("f#tanh g", 4), loop("f g", 4))
    assert brief(finding) == ("graph-mismatch", "warning", [1], 0)
    assert "relu (train.py:7) on ranks 0, 2 but tanh (train.py:7) on rank 1" in finding.message


def test_other_shapes_do_not_hide_other_ops():
    (finding,) = findings(loop("f#4", 6), loop("f#8", 3) + loop("f#tanh", 3))
    assert brief(finding) == ("graph-mismatch", "warning", [1], 3)


def test_another_dtype_is_a_warning():
    (finding,) = findings(loop("f", 3), loop("f#f16", 3))
    assert brief(finding) == ("graph-mismatch", "warning", [], 0)
    assert "f16[4]" in finding.message


def test_harmless_differences_in_many_graphs_are_one_finding():
    (finding,) = findings(loop("f g h", 3), loop("f#8 g#8 h#8", 3))
    assert (finding.severity, finding.functions) == ("info", ["f", "g", "h"])


@pytest.mark.parametrize("step", [". f", "f .", ". m> m<"])
def test_step_marks_show_a_step_that_was_skipped_whole(step):
    (finding,) = findings(loop(step, 8, s3="."), loop(step, 8))
    assert brief(finding) == ("divergence", "warning", [0], 3)
    (finding,) = findings(loop(step, 8), loop(step, 8, s3=step.replace("f", "f f").replace("m> m<", "m> m< m> m<")))
    assert brief(finding) == ("divergence", "warning", [1], 3)


def test_both_of_two_ranks_can_be_irregular():
    found = findings(loop(PAIR, 6, s1="reduce"), loop(PAIR, 6, s4="encode"))
    assert [(finding.ranks, finding.step) for finding in found] == [([0], 1), ([1], 4)]
    skip = findings(f"{PAIR} {loop(PAIR, 5, s3='reduce')}", f"reduce encode {loop(PAIR, 5)}")[0]
    assert brief(skip) == ("divergence", "warning", [0], 3)
    logs = dict.fromkeys(["s0", "s3", "s6"], f"{PAIR} summary")
    assert brief(findings(loop(PAIR, 9, **logs), loop(PAIR, 9, s4="reduce"))[0]) == ("divergence", "warning", [1], 4)


def test_what_a_log_of_pytorchs_own_does_not_show():
    trace = compiled(made_up(loop(PAIR, 3)))
    rank = trace.ranks[0]
    rank.order_source, rank.processes, rank.compiles[0].cache = "pytorch", [], "hit"
    trace.world_size, trace.problems = 2, [Problem("cut", "the log is cut")]
    assert [line.partition(":")[0] for line in graphtrace.diagnose(trace).not_checked] == [
        "the order of rank 0",
        "hangs and times of rank 0",
        "rank 1",
        "eager collectives, such as those of DDP and FSDP",
        "agreement between ranks",
        "what could not be read",
    ]


def test_past_a_dozen_kinds_of_difference_the_rest_are_counted():
    odd = [loop(PAIR, 20, **{f"s{step}": "encode"}) for step in range(2, 16)]
    found = findings(*odd, *[loop(PAIR, 20)] * 15)
    assert len(found) == 13 and found[-1].message == "The order also differs at 2 more places, on ranks 12, 13."


@pytest.mark.parametrize(
    "steps", [("a b", "c d"), ("s> s> s< s<", "s> s< s> s<")], ids=["other functions", "another schedule"]
)
def test_a_stage_is_not_blamed_for_being_the_minority(steps):
    (finding,) = findings(loop(steps[0], 4), loop(steps[0], 4), loop(steps[1], 4))
    assert brief(finding)[1:3] == ("info", [])


@pytest.mark.parametrize(("odd", "severity"), [("encode reduce other", "info"), ("encode other", "warning")])
def test_a_graph_of_its_own_is_harmless_unless_it_takes_anothers_place(odd, severity):
    assert findings(loop(PAIR, 5), loop(PAIR, 5, s2=odd))[0].severity == severity


def test_a_rank_that_was_killed_earlier_takes_no_side():
    scripts = [loop(PAIR, 9, s6="encode"), loop(PAIR, 9, s6="encode"), loop(PAIR, 9), *[loop(PAIR, 5) + "KILLED:0"] * 2]
    assert ("divergence", "warning", [2], 6) in map(brief, findings(*scripts))


@pytest.mark.parametrize(
    "odd", [("encode left", "encode right"), (PAIR, f"{PAIR} other reduce")], ids=["each its own", "own and shared"]
)
def test_work_that_only_one_side_has_is_information(odd):
    assert {finding.severity for finding in findings(*(loop(PAIR, 5, s2=step) for step in odd))} == {"info"}


@pytest.mark.parametrize("odd", ["a c d e f g h i j k l m m n", "a b b c d e f g h i j k l n"])
def test_a_skip_and_an_extra_call_in_one_step_are_two_findings(odd):
    step = " ".join("abcdefghijklmn")
    found = findings(*[loop(step, 5)] * 2, loop(step, 5, s2=odd))
    assert sorted("skipped" in finding.message for finding in found) == [False, True]


def test_a_rank_that_was_killed_later_does_take_a_side():
    scripts = [loop(PAIR, 9, s2="encode x"), loop(PAIR, 9, s2="encode y"), loop(PAIR, 5, s2="encode x") + "KILLED:0"]
    assert ([1], 2) in [(finding.ranks, finding.step) for finding in findings(*scripts)]


def test_all_ranks_that_got_that_far_are_named_as_never_running_a_graph():
    found = findings(loop(f"{PAIR} log", 9), loop(PAIR, 9), loop(PAIR, 5) + "KILLED:0")
    assert found[-1].message.endswith("ranks 1, 2 never did.")


def test_a_schedule_does_not_make_an_odd_step_right():
    swapped = dict.fromkeys(["s2", "s5", "s8"], ". a c b d")
    trace = made_up(loop(". a b c d", 10, **swapped), loop(". a b c d", 10, s5=". a d c b"))
    assert [difference.blamed_ranks for difference in Analysis(trace).differences] == [[0], [], [0]]
