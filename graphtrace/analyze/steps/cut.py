"""Cutting an order into steps, given its usual step."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from graphtrace.analyze import thresholds
from graphtrace.analyze.steps.alphabet import Alphabet, common_prefix, without


@dataclass
class StepCutter:
    usual: str
    alphabet: Alphabet
    fell_back: bool  # some function ran eagerly, so a step can lack most of its graphs
    _known: dict[tuple[str, bool, bool], list[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._letters = set(self.usual)
        self._trains = bool(self._letters & self.alphabet.forward and self._letters & self.alphabet.backward)
        passes = self.alphabet.forward | self.alphabet.backward
        turns = zip(self.usual, self.usual[1:], strict=False)
        self._accumulates = bool(self._letters & self.alphabet.update) and any(
            a in self.alphabet.backward and b in self.alphabet.forward for a, b in turns
        )
        self._pass_length = sum(letter in passes for letter in self.usual)

    def starts(self, order: str) -> list[int]:
        """Where each step starts. What comes before the first is warm-up."""
        if not self.usual:
            return []
        starts: list[int] = []
        size, position = len(self.usual), 0
        while position < len(order):
            found = order.find(self.usual, position)
            end = len(order) if found < 0 else found
            if end > position:
                offsets = self._odd_starts(order[position:end], position == 0, found < 0)
                if found >= 0 and offsets and offsets[-1] < 0:
                    # The usual step that follows is only the end of a longer one.
                    starts += [position + offset for offset in offsets[:-1]] + [position + ~offsets[-1]]
                    position = found + size
                    continue
                starts += [position + offset for offset in offsets]
            if found < 0:
                break
            repeats = 1 + common_prefix(order, order, found, found + size) // size
            position = found + repeats * size
            starts += range(found, position, size)
        return starts

    def _odd_starts(self, text: str, opens: bool, closes: bool) -> list[int]:
        """The starts between two usual steps. The last is complemented (~) if its step is not over."""
        key = (text, opens, closes)
        if key not in self._known:
            self._known[key] = self._merge(self._fragments(text), opens, closes)
        return self._known[key]

    def _fragments(self, text: str) -> list[tuple[int, str]]:
        """Cut wherever the text goes back to an earlier part of the usual step."""
        cuts, pointer = [], len(self.usual)
        for index, letter in enumerate(text):
            if letter in self._letters:
                pointer = self.usual.find(letter, pointer) + 1
                if not pointer:
                    cuts.append(index)
                    pointer = self.usual.find(letter) + 1
        return [(start, text[start:end]) for start, end in zip(cuts, [*cuts[1:], len(text)], strict=False)]

    def _merge(self, fragments: list[tuple[int, str]], opens: bool, closes: bool) -> list[int]:
        starts: list[int] = []
        pending = None  # the start of a step that is under way
        repeats = Counter(text for _, text in fragments)
        for number, (start, text) in enumerate(fragments):
            leading = opens and not starts
            if pending is None and not leading and self._only_recomputes(text):
                continue
            cut_short = closes and number == len(fragments) - 1 and text[0] == self.usual[0]
            if self._is_step(text, leading) or (cut_short and (pending is not None or repeats[text] == 1)):
                starts.append(start if pending is None else pending)
                pending = None
            elif pending is None and self._begins_step(text, leading, repeats[text]):
                pending = start
        return starts if pending is None or closes else [*starts, ~pending]

    def _only_recomputes(self, text: str) -> bool:
        """A checkpointed function runs forward twice for each backward, so once means that its step is under way."""
        forwards, backwards = self.alphabet.directions(without(self.usual, self._letters - set(text)))
        own_forwards, own_backwards = self.alphabet.directions(text)
        return forwards > backwards > 0 and own_forwards <= own_backwards

    def _is_step(self, text: str, leading: bool) -> bool:
        letters = set(text)
        shared = letters & self._letters
        if self.fell_back and not leading and letters == shared and not letters & self.alphabet.forward:
            return bool(letters - self.alphabet.backward)
        if not self._trains:
            framed = text[0] == self.usual[0] != self.usual[-1] == text[-1]
            return shared == self._letters or ((framed or not leading) and len(shared) * 2 >= len(self._letters))
        if not (letters & self.alphabet.forward and letters & self.alphabet.backward):
            return False
        return not self._accumulates or bool(letters & self.alphabet.update) or len(text) >= self._pass_length

    def _begins_step(self, text: str, leading: bool, repeats: int) -> bool:
        """An extra layer or micro-batch belongs to the step that follows; an evaluation, to the one before."""
        letters = set(text)
        if leading or not letters <= self._letters or text[0] != self.usual[0]:
            return False
        return bool(letters & self.alphabet.backward) or repeats <= thresholds.MOST_EXTRA_CALLS
