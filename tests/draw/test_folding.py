import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphtrace.draw.folding import Unit, assemble
from graphtrace.draw.layout import lay_out
from graphtrace.draw.picture import Card, Edge, line, wrapped
from graphtrace.draw.repeats import Repeat, find_repeats


def chain(length):
    return [{number - 1} for number in range(length)]


def test_the_shortest_layer_and_every_stack_are_found():
    order = "e" + "abc" * 6 + "m" + "xy" * 4 + "qqq"
    assert find_repeats(order, chain(len(order))) == [Repeat(1, 3, 6), Repeat(20, 2, 4)]


def test_layers_that_are_wired_differently_are_not_folded_together():
    feeders = chain(24)
    for last in range(14, 24, 3):
        feeders[last].add(last - 2)
    assert find_repeats("abc" * 8, feeders) == [Repeat(0, 3, 4), Repeat(12, 3, 4)]


@given(st.lists(st.tuples(st.text("abc", min_size=1, max_size=4), st.integers(1, 6)), max_size=6))
def test_repeats_are_real_and_apart(stretches):
    order = "".join(layer * count for layer, count in stretches)
    end = 0
    for repeat in find_repeats(order, chain(len(order))):
        assert repeat.start >= end
        assert order[repeat.start : repeat.end] == order[repeat.start :][: repeat.period] * repeat.count
        end = repeat.end


def picture_of(order, fold):
    cards = [Card("generated", [line(("name", name))], [f"{name}{n}"], [n]) for n, name in enumerate(order)]
    units = [Unit(name, [card]) for name, card in zip(order, cards, strict=True)]
    return assemble(units, [Edge(cards[n], cards[n + 1], values=["x"]) for n in range(len(cards) - 1)], fold)


@given(st.text("ab", min_size=1, max_size=40))
def test_folding_loses_no_call(order):
    picture = picture_of(order, fold=True)
    assert sorted(call for card in picture.cards for call in card.calls) == list(range(len(order)))
    assert all(len({order[call] for call in card.calls}) == 1 for card in picture.cards)
    assert len(picture.edges) == len(picture.cards) - 1


def test_a_big_layout_runs_apart_and_can_be_ended():
    picture = picture_of("a" * 200, fold=False)
    boxes = lay_out(picture).boxes
    tops = [boxes[card][1] for card in picture.cards]
    assert tops == sorted(set(tops))
    with pytest.raises(TimeoutError):
        lay_out(picture, seconds=0)


@given(st.text("ab_. ", max_size=200))
def test_wrapping_drops_nothing(text):
    rows = [row for ((_, row),) in wrapped("name", text, 20)]
    assert "".join(rows) == text
    assert max(map(len, rows)) <= 20
