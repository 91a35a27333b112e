"""The steps in which the ranks of one program ran different graphs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.ranks.blame import Side
from graphtrace.analyze.ranks.differences import OrderDifference
from graphtrace.analyze.ranks.order import Order
from graphtrace.analyze.ranks.stepwise.one_sided import one_sided_differences
from graphtrace.analyze.ranks.stepwise.programs import StepwiseProgram, find_stepwise_programs
from graphtrace.analyze.ranks.stepwise.step_texts import StepText
from graphtrace.analyze.ranks.stepwise.versions import Version, differing_spans, distinct_versions, version_in_the_right
from graphtrace.analyze.steps.table import LOST, Source

_MOST_VERSIONS = 8000  # that are compared, in all steps together
_MOST_USUAL_STEPS = 16

_Ran = list[tuple[StepText, NDArray[np.intp]]]  # in one step, and by which members


def compare_step_by_step(orders: list[Order]) -> list[StepwiseProgram]:
    """`orders` come most ranks first."""
    programs = find_stepwise_programs(orders)
    for program in programs:
        if len(program.members) > 1:
            # These come first, since the comparison leaves their graphs out.
            one_sided = list(one_sided_differences(program))
            comparison = _Comparison(program)
            found = [*comparison.within_steps(), *comparison.early_ends(), *one_sided]
            program.differences = sorted(found, key=lambda difference: difference.ref_start)
    return programs


class _Comparison:
    def __init__(self, program: StepwiseProgram) -> None:
        self._members, self._texts = program.members, program.texts
        self._sizes = np.array([len(member.order.ranks) for member in program.members])
        self._ignored = program.one_sided_letters
        alphabet = program.reference.alphabet
        self._passes = alphabet.forward | alphabet.backward
        numbers: dict[StepText, int] = {}
        self._table = np.full((len(self._texts), max(map(len, self._texts))), LOST, np.int32)
        for line, texts in zip(self._table, self._texts, strict=True):
            line[: len(texts)] = texts.numbered(numbers, self._ignored)
        self._kinds = list(numbers)
        self._differs = ((self._table != self._table.max(axis=0)) & (self._table != LOST)).any(axis=0)

    def within_steps(self) -> Iterator[OrderDifference]:
        compared = 0
        for row in np.flatnonzero(self._differs).tolist():
            column = self._table[:, row]
            if compared > _MOST_VERSIONS:
                self._give_up(row)
                return
            ran = [(self._kinds[kind], np.flatnonzero(column == kind)) for kind in set(column.tolist()) - {LOST}]
            compared += len(ran)
            if difference := self._difference(row, ran):
                yield difference

    def early_ends(self) -> Iterator[OrderDifference]:
        """Fewer steps are a difference only where the rank came to its end."""
        for row in sorted({len(texts) for texts in self._texts if texts.has_ended}):
            ended = [n for n, texts in enumerate(self._texts) if texts.has_ended and len(texts) == row]
            went_on = [
                n for n, texts in enumerate(self._texts) if row < len(texts) and texts.first[row] < len(texts.text)
            ]
            if went_on:
                longer, shorter = self._texts[went_on[0]], self._texts[ended[0]]
                sides = [
                    self._side(went_on, int(longer.first[row]), len(longer.text)),
                    self._side(ended, len(shorter.text), len(shorter.text)),
                ]
                # With no majority, running nothing is further from the usual step.
                sides.sort(key=lambda side: -side.size)
                yield OrderDifference(
                    sides, sides[1:], row - 1, self._position(row), is_evaluation=self._only_batches_differ
                )

    def _difference(self, row: int, ran: _Ran) -> OrderDifference | None:
        whole = self._versions(ran, with_aside=True)
        if len(whole) == 1:
            return None
        versions, ignored = self._versions(ran, with_aside=False), self._ignored
        if len(versions) == 1:
            return self._between_steps(row, whole)
        is_evaluation = self._only_batches_differ or self._only_a_loop_differs(versions)
        loops = self._occasional({x for each in versions for x, runs in Counter(each.text).items() if runs > 1})
        if loops and not is_evaluation:
            # An uneven evaluation within the step must not make a rank odd beside the one that is.
            plain = self._versions([(kind.lacking(loops), members) for kind, members in ran], with_aside=False)
            is_evaluation = len(plain) == 1
            versions, ignored = (versions, ignored) if is_evaluation else (plain, ignored | loops)
        right = version_in_the_right(versions, self._usual_steps if row else [])
        versions.sort(key=lambda version: version is not right)
        versions = self._with_what_followed(row, versions, ignored)
        spans = differing_spans(versions)
        sides = [self._side_at(row, version, span, ignored) for version, span in zip(versions, spans, strict=True)]
        witness = next((side for side in sides if side.end > side.start), sides[0])
        step = witness.members[0].order.step_of(witness.start)
        position = self._position(row) + spans[0][0]
        return OrderDifference(sides, sides[1:] if right else [], step, position, is_evaluation=is_evaluation)

    def _with_what_followed(self, row: int, versions: list[Version], ignored: set[str]) -> list[Version]:
        """What one rank lacks after its optimizer, it may have run later, or have replaced."""
        shortest, longest = (choose((each.text for each in versions), key=len) for choose in (min, max))
        if not longest.startswith(shortest) or self._passes.intersection(longest[len(shortest) :]):
            return versions
        ran = (self._texts[version.members[0]].row(row).lacking(ignored) for version in versions)
        whole = [replace(each, text=kind.whole, is_cut=kind.is_cut) for each, kind in zip(versions, ran, strict=True)]
        return whole if len(distinct_versions(map(replace, whole))) == len(versions) else versions

    def _occasional(self, letters: set[str]) -> set[str]:
        """Those of them that neither train nor are in the usual step."""
        return letters.difference(self._usual_steps[0], self._passes) if self._usual_steps else set()

    def _between_steps(self, row: int, versions: list[Version]) -> OrderDifference | None:
        examples = [self._texts[version.members[0]].row(row) for version in versions]
        if any(self._ignored.intersection(example.aside) for example in examples):
            return None  # an evaluation that only some ranks run has called functions that all have
        right = version_in_the_right(versions, self._usual_steps)
        sides = []
        for version, example in sorted(zip(versions, examples, strict=True), key=lambda pair: pair[0] is not right):
            end = int(self._texts[version.members[0]].end[row])
            sides.append(self._side(version.members, end - len(example.aside), end))
        position = self._position(row) + len(examples[0].own)
        return OrderDifference(sides, sides[1:] if right else [], row - 1, position, is_evaluation=True, is_after=True)

    def _versions(self, ran: _Ran, with_aside: bool) -> list[Version]:
        return distinct_versions(
            Version(
                kind.whole if with_aside else kind.own,
                kind.is_cut and (with_aside or not kind.aside),
                members.tolist(),
                int(self._sizes[members].sum()),
            )
            for kind, members in sorted(ran, key=lambda item: item[1][0])
        )

    @cached_property
    def _usual_steps(self) -> list[str]:
        """What several ranks ran in steps in which they agreed, commonest first."""
        is_agreed = ~self._differs & (np.count_nonzero(self._table != LOST, axis=0) > 1)
        counts = Counter(self._table.max(axis=0)[1:][is_agreed[1:]].tolist())
        kinds = (self._kinds[kind] for kind, _ in counts.most_common(_MOST_USUAL_STEPS))
        return list(dict.fromkeys(text for kind in kinds if not kind.is_cut for text in (kind.own, kind.whole)))

    @cached_property
    def _only_batches_differ(self) -> bool:
        """Whether the ranks only evaluate, and do the same but for how many batches each loader has."""
        orders = [member.order for member in self._members]
        if orders[0].source is not Source.LOADER or not orders[0].alphabet.backward.isdisjoint(orders[0].counts):
            return False
        phases = []
        for line in self._table:
            kinds = (self._kinds[kind] for kind, _ in groupby(line[1:].tolist()) if kind != LOST)
            phases.append([text for text, _ in groupby(kind.own for kind in kinds if not kind.is_cut)])
        longest = max(phases, key=len)
        return all(each == longest[: len(each)] for each in phases)

    def _only_a_loop_differs(self, versions: list[Version]) -> bool:
        """Whether they differ by an evaluation within the step, as where `graphtrace.step()` gives the borders."""
        base, *others = (Counter(version.text) for version in versions)
        changed = {letter for counts in others for letter in (counts - base) + (base - counts)}
        occasional = self._occasional(changed)
        is_stopped_in_it = any(each.is_cut and occasional.issuperset(each.text) for each in versions)
        is_uneven = changed.isdisjoint(self._passes) and all(each.keys() == base.keys() for each in others)
        return is_stopped_in_it or (bool(occasional) and is_uneven)

    def _side_at(self, row: int, version: Version, span: tuple[int, int], ignored: set[str]) -> Side:
        """From positions in a version, which lacks the ignored letters, to executions."""
        texts, (start, end) = self._texts[version.members[0]], span
        ran, first = texts.row(row).whole, int(texts.first[row])
        places = [*(place for place, letter in enumerate(ran) if letter not in ignored), len(ran)]
        return self._side(
            version.members, first + places[start], first + (places[end - 1] + 1 if end > start else places[start])
        )

    def _side(self, members: list[int], start: int, end: int) -> Side:
        return Side([self._members[position] for position in members], start, end)

    def _position(self, row: int) -> int:
        reference = self._texts[0]
        return int(reference.first[row]) if row < len(reference) else len(reference.text)

    def _give_up(self, row: int) -> None:
        rest = self._table[:, row:]
        for member, differs in zip(self._members, ((rest != rest[0]) & (rest != LOST)).any(axis=1), strict=True):
            member.complete = not differs
