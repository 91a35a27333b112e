"""Where the symbols of an exported program's guard come from, and the steps that made its expression of them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from graphtrace.read.compiles.frames import innermost_user_frame, logged_stack
from graphtrace.read.log.segment import Item
from graphtrace.read.values import as_dict, as_int, as_list, as_text, as_texts

_UNBACKED = re.compile(r"\b(?:u|zuf)\d+\b")
_MOST_STEPS = 40


class Derivations:
    def __init__(self, items: Iterable[Item], strings: Mapping[int, str]) -> None:
        self._strings = strings
        # An id is an address, so a later step can have that of an earlier one.
        self._by_id: dict[int | None, list[Item]] = defaultdict(list)
        self._by_result: dict[str, Item] = {}
        for item in items:
            if item.name in ("expression_created", "create_unbacked_symbol"):
                self._by_id[as_int(item.body.get("result_id", item.body.get("node_id")))].append(item)
                self._by_result.setdefault(_result(item), item)

    def explain(self, guard: Item) -> str:
        """Paragraphs for a guard or a data-dependent expression, as far as the log tells."""
        frame = as_dict(guard.body.get("frame_locals"))
        sources = as_dict(frame.get("symbols")) | as_dict(guard.body.get("symbol_to_sources"))
        # PyTorch writes "None" for a value that it cannot describe.
        known = {name: value for name, value in as_dict(frame.get("locals")).items() if value not in (None, "None")}
        steps = self._steps(guard)
        paragraphs = {
            "Where its sizes come from": [f"{symbol} is {as_text(source)}" for symbol, source in sources.items()],
            "Locals": [f"{name} = {as_text(value)}" for name, value in known.items()],
            "How it was computed": ["..."] * (len(steps) > _MOST_STEPS) + list(map(self._line, steps[-_MOST_STEPS:])),
        }
        return "".join(f"\n\n{title}:\n  " + "\n  ".join(lines) for title, lines in paragraphs.items() if lines)

    def _steps(self, guard: Item) -> list[Item]:
        """Each after those that it takes values from."""
        expression = as_text(guard.body.get("expr")) or ""
        roots = list(self._with_ids([guard.body.get("expr_node_id")], guard)) or self._parts_of(expression)
        found: dict[int, Item] = {}
        while roots and len(found) <= _MOST_STEPS:
            step = roots.pop(0)
            if id(step) not in found:
                found[id(step)] = step
                roots += self._with_ids(as_list(step.body.get("argument_ids")), step)
        return sorted(found.values(), key=lambda step: step.line)

    def _with_ids(self, ids: list[object], user: Item) -> Iterator[Item]:
        for number in filter(None, map(as_int, ids)):
            earlier = [step for step in self._by_id.get(number, ()) if step.line < user.line]
            yield from earlier[-1:]

    def _parts_of(self, expression: str) -> list[Item]:
        """Without an id: the step with the longest result that stands in the expression, and its unbacked symbols."""
        inside = (text for text in self._by_result if text in expression and _UNBACKED.search(text))
        whole = (text for text in inside if re.search(rf"(?<!\w){re.escape(text)}(?!\w)", expression))
        parts = [max(whole, key=len, default=""), *_UNBACKED.findall(expression)]
        return [self._by_result[text] for text in parts if text and text in self._by_result]

    def _line(self, step: Item) -> str:
        place = innermost_user_frame(logged_stack(step.body.get("user_stack"), self._strings))
        made = f"{as_text(step.body.get('method'))}({', '.join(as_texts(step.body.get('arguments')))})"
        what = (
            f"{_result(step)} depends on data" if step.name == "create_unbacked_symbol" else f"{_result(step)} = {made}"
        )
        return f"{what}    # {place}: {place.code or '?'}" if place else what


def _result(step: Item) -> str:
    return as_text(step.body.get("result", step.body.get("symbol"))) or ""
