"""The derivation of an export guard, from records of any shape."""

from hypothesis import given
from hypothesis import strategies as st

from graphtrace.read.compiles.symbols import Derivations
from graphtrace.read.log.segment import Item


def explained(*bodies):
    """The last body is the guard's."""
    *steps, guard = (Item("expression_created", None, line, body=body) for line, body in enumerate(bodies))
    return Derivations(steps, {}).explain(guard)


def step(number, result, *arguments):
    return {"method": "add", "result": result, "result_id": number, "argument_ids": list(arguments)}


def test_an_address_that_is_used_again_means_its_latest_step():
    text = explained(step(1, "u0 + 1"), step(1, "u1 + 2"), step(2, "u1 + 3", 1), {"expr_node_id": 2})
    assert [line.partition(" = ")[0].strip() for line in text.split("\n")[3:]] == ["u1 + 2", "u1 + 3"]


def test_without_an_id_a_symbol_is_not_taken_for_the_start_of_another():
    assert explained(step(1, "-u1"), {"expr": "-u10 > 0"}) == ""
    assert "-u1 = " in explained(step(1, "-u1"), {"expr": "-u1 > 0"})


FIELDS = ("result", "result_id", "argument_ids", "arguments", "expr", "expr_node_id", "frame_locals", "user_stack")
NUMBERS = st.integers(0, 3)
JUNK = st.none() | NUMBERS | st.sampled_from(["u0", "(", ""]) | st.lists(NUMBERS) | st.just({"locals": {"a": [1]}})


@given(st.lists(st.dictionaries(st.sampled_from(FIELDS), JUNK), min_size=1, max_size=6))
def test_any_records_give_at_most_a_line_for_each_step(bodies):
    assert explained(*bodies).partition("computed:")[2].count("\n") < len(bodies)
