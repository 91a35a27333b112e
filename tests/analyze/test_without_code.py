import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphtrace
from graphtrace.analyze.finding import Finding
from graphtrace.analyze.quoting import shorten
from graphtrace.masking.from_trace import secrets_of
from graphtrace.model import CompileEvent, Frame
from tests.analyze.made_up import compiled, dump_of, loop, made_up

SECRET = "hunter2"
LINE = Frame("/job/train.py", 9, "f", f"if check(`x`, y): use('{SECRET}', `a`: b)  # why")
EXPLAINED = "Data-dependent branching: on `x`\n  Explanation: no"


def finding_for(kind, reason, detail="", location=LINE):
    event = CompileEvent(kind, reason, detail, location)
    (finding,) = graphtrace.diagnose(compiled(made_up(loop("f", 3)), lambda graph, number: event)).findings
    return finding


def texts(finding):
    return " ".join([finding.message, *finding.details, finding.fix or ""])


@pytest.mark.parametrize("location", [LINE, Frame("/lib/torch/optim/sgd.py", 3), None])
@pytest.mark.parametrize("kind", ["recompile", "recompile-limit", "graph-break", "failure", "data-dependent"])
@pytest.mark.parametrize("reason", [f"cfg['api_key'] == '{SECRET}'", f"KeyError: {SECRET}", f"bad('{SECRET}'): no"])
def test_no_guard_line_hint_or_exception_text_remains(kind, reason, location):
    finding = finding_for(kind, reason, f"{reason}\nHint: leave out {SECRET}", location)
    bare = finding.without_code()
    assert SECRET in texts(finding)
    assert not re.search(f"{SECRET}|api_key|check|`|None", texts(bare))
    assert bare.to_json() == finding.to_json() | {"message": bare.message, "details": [], "fix": bare.fix}
    assert (bare.spot, bare.without_code()) == (finding.spot, bare)


@pytest.mark.parametrize(
    ("kind", "reason", "ending"),
    [
        ("graph-break", "Data-dependent branching: on `x`", "at train.py:9: Data-dependent branching: on `x`."),
        ("graph-break", "Data-dependent jump", "at train.py:9: Data-dependent jump."),
        ("graph-break", "call_function print ['x']", "f breaks the graph at train.py:9."),
        ("failure", "Unsupported: Data-dependent branching: on `x`", "branching: on `x` (train.py:9)."),
        ("failure", "ValueError: plain words", ": ValueError (train.py:9)."),
        ("data-dependent", "flag is None", "a data-dependent expression (train.py:9)."),
        ("recompile", "flag is None", "because a guard failed (train.py:9)."),
        ("recompile-limit", "flag is None", "the last guard to fail was at train.py:9."),
    ],
)
def test_places_and_pytorchs_names_for_a_case_stay(kind, reason, ending):
    assert finding_for(kind, reason, EXPLAINED).without_code().message.endswith(ending)


def test_constants_of_a_graph_are_code():
    trace = made_up(loop("f", 3), loop("f", 3))
    for rank, scale in zip(trace.ranks.values(), ("0.125", "0.375"), strict=True):
        text = rank.graphs[0].dumps["post_grad_graph"].text.replace("relu.default(x)", f"mul.Tensor(x, {scale})")
        rank.graphs[0].dumps["post_grad_graph"] = dump_of("post_grad_graph", text)
    (finding,) = graphtrace.diagnose(trace).findings
    assert "0.375" in finding.message
    assert finding.without_code().message.endswith("one value on rank 0 but another on rank 1.")


def test_a_finding_that_quotes_nothing_loses_only_its_details():
    assert Finding("k", "info", "Text.", details=["x"], fix="Do.").without_code() == Finding(
        "k", "info", "Text.", fix="Do."
    )


def test_a_comment_is_dropped_but_not_a_hash_in_a_string():
    place = Frame("train.py", 9, "f", "log(password='a #b')" + " " * 100_000 + "# why")
    assert "`log(password='a #b')`: Why." in finding_for("graph-break", "Why", location=place).message


@given(
    st.integers(0, 80),
    st.sampled_from(
        [
            "cfg['password'] == 'SECRET and SECRET'",
            "'SECRET' == self.settings['password']",
            'f(password="SECRET \\" SECRET")',
            "use password=SECRET now",
            "get https://password:SECRET@host now",
        ]
    ),
)
def test_shortening_keeps_a_secret_whole_and_beside_its_name_or_drops_it(most, code):
    short = shorten(f"x.y(1) and {code} and {'z ' * 40}", most + 1)
    assert len(short) <= most + 1 and short.endswith("…")
    assert "S" not in short or (short.count("SECRET") == code.count("SECRET") and "password" in short)
    assert "//" not in short or "@host" in short


@pytest.mark.parametrize(
    "guard",
    [
        "cfg['api_key'] == 'Zq81Zq81 Zq81'",
        "'Zq81Zq81Zq81' == cfg['api_key']",
        "cfg['password'] in ('Zq81Zq81', 'Zq81Zq82')",
        "cfg == {'lr': 1, 'password': 'Zq81Zq81'}",
        "name == 'sk-Zq81Zq81Zq81Zq81Zq81Zq81'",
        "url == 'https://me:Zq81Zq81@host/path'",
        "ValueError: Authorization: Bearer Zq81Zq81Zq81Zq81 was refused",
    ],
)
def test_a_secret_that_is_masked_whole_is_masked_wherever_the_guard_is_cut(guard):
    mask = secrets_of(made_up("f"), enabled=True).mask_strings
    for most in range(1, len(guard) + 9):
        assert "Zq" not in mask(f"failed: {shorten(f'{guard} and x.size(0) == 4', most)} (train.py:3)."), most


def test_text_that_fits_is_not_cut():
    assert (shorten("a  b\nc.", 5), shorten("a b cd", 5)) == ("a b c", "a b …")
