"""Finding the usual step in an order that is spelled as a string."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

from graphtrace.analyze.steps.alphabet import Alphabet, common_prefix, common_suffix, name_words, without

_SAMPLE = 30_000
_MOST_ANCHORS = 16
_MOST_LEVELS = 8
# Only where the order alone is ambiguous: (a, b) × 12 then c is twelve layers and a head, or twelve steps and a log.
_LAYER_WORDS = {"attention", "attn", "block", "ffn", "layer", "mlp", "norm"}
_OCCASIONAL_WORDS = {"eval", "evaluate", "log", "metric", "metrics", "report", "stats", "val", "validate", "validation"}


def usual_step(order: str, alphabet: Alphabet, finished: bool) -> str:
    """`finished` says that the order ends where the program did, and so at the end of a step."""
    letters = set(order)
    if letters & alphabet.backward and letters & alphabet.forward:
        return _training_step(order, alphabet, finished)
    return _inference_step(order, alphabet, finished)


def _repeating_unit(text: str, can_be_step: Callable[[str], bool]) -> str:
    """The string whose repeats explain most of the text, in any rotation; empty if nothing repeats.

    A letter that occurs once a step cuts the text into steps. Where there is none, as with one block for every
    layer, the pieces between the commonest letter become the letters of a shorter text, and so on.
    """
    best = (0.0, 0, "")
    level, spelling = text, {ord(letter): letter for letter in set(text)}
    for _ in range(_MOST_LEVELS):
        anchors = [letter for letter, count in Counter(level).most_common(_MOST_ANCHORS) if count > 1]
        for anchor in anchors:
            best = max([best, *_scored_units(level, anchor, spelling, can_be_step)])
        if not anchors or best[0] >= len(text):
            break
        head, *rest = level.split(anchors[0])
        pieces = [head] * bool(head) + [anchors[0] + piece for piece in rest]
        letters = {piece: chr(number) for number, piece in enumerate(dict.fromkeys(pieces))}
        spelling = {ord(letter): piece.translate(spelling) for piece, letter in letters.items()}
        level = "".join(map(letters.__getitem__, pieces))
    return best[2]


def _scored_units(
    level: str, anchor: str, spelling: dict[int, str], can_be_step: Callable[[str], bool]
) -> Iterator[tuple[float, int, str]]:
    head, *middle, tail = level.split(anchor)
    head, tail = head.translate(spelling), (anchor + tail).translate(spelling)
    pieces = Counter({(anchor + piece).translate(spelling): count for piece, count in Counter(middle).items()})
    for unit, count in [item for item in pieces.most_common(32) if can_be_step(item[0])][:3]:
        covered = count * len(unit) + common_suffix(head, unit) + common_prefix(tail, unit)
        alike = sum(
            len(piece) * times for piece, times in pieces.items() if 0 < abs(len(piece) - len(unit)) < len(unit) / 4
        )
        yield (covered + 0.75 * alike) * (1 if covered >= 2 * len(unit) else 0.6), -len(unit), unit


def _training_step(order: str, alphabet: Alphabet, finished: bool) -> str:
    """Evaluation and logging come and go, so the passes and the optimizer alone decide what a step is."""
    others = set(order) - alphabet.forward - alphabet.backward - alphabet.update
    core = without(order, others)[:_SAMPLE]

    def can_be_step(unit: str) -> bool:
        forwards, backwards = alphabet.directions(unit)
        return forwards > 0 and backwards > 0 and (forwards >= backwards or len(unit) > 2 * len(set(unit)) + 2)

    passes = _passes(_repeating_unit(core, can_be_step) * 2, alphabet)
    unit = _from_its_start(passes, core, alphabet) if len(passes) > 1 else _passes(core, alphabet)[0]
    if len(_passes(unit, alphabet)) == 1:
        # The unit can be the end of a longer pass: forward, backward is in forward, recompute, backward.
        unit = _commonest([piece for piece in _passes(core, alphabet) if piece.endswith(unit)] or [unit])
    if not set(unit) & alphabet.update:
        unit = _first_accumulation(core, alphabet) or unit
    return _with_other_graphs(_one_pass_if_alike(unit, core, alphabet), order, others, alphabet, finished)


def _passes(core: str, alphabet: Alphabet) -> list[str]:
    """Cut wherever a forward graph follows a backward graph or the optimizer."""
    cuts = [i for i in range(1, len(core)) if core[i] in alphabet.forward and core[i - 1] not in alphabet.forward]
    return [core[start:end] for start, end in zip([0, *cuts], [*cuts, len(core)], strict=True)]


def _from_its_start(passes: list[str], core: str, alphabet: Alphabet) -> str:
    """`passes` spell the unit twice. Of its rotations, the one after the optimizer, or else the first to run."""
    twice = "".join(passes)
    size = len(twice) // 2
    rotations, start = [], len(passes[0])
    for piece in passes[1:]:
        if start <= size:
            rotations.append(twice[start : start + size])
        start += len(piece)

    def rank(unit: str) -> tuple[bool, int]:
        return unit[-1] not in alphabet.update, core.find(unit) % (len(core) + 1)

    return min(rotations, key=rank)


def _first_accumulation(core: str, alphabet: Alphabet) -> str | None:
    """In a run that stopped in its second step, the optimizer has not had the time to repeat."""
    passes = _passes(core, alphabet)
    updates = [number for number, piece in enumerate(passes[:-1]) if piece[-1] in alphabet.update]
    first = "".join(passes[: updates[0] + 1]) if updates else ""
    return first if first and first.startswith(core[len(first) :]) else None


def _one_pass_if_alike(unit: str, core: str, alphabet: Alphabet) -> str:
    """Passes make one step if they lead up to the optimizer or interleave; else a rare one is only an odd step."""
    passes = _passes(unit, alphabet)
    common, count = Counter(passes).most_common(1)[0]
    accumulates = bool(set(unit) & alphabet.update) and not set(common) & alphabet.update
    forwards, backwards = alphabet.directions(common)
    rest = [alphabet.directions(piece) for piece in passes if piece != common]
    whole = core.startswith(common) or all(f - b == forwards - backwards for f, b in rest)
    return common if count > 1 and whole and not accumulates else unit


def _with_other_graphs(unit: str, order: str, others: set[str], alphabet: Alphabet, finished: bool) -> str:
    """Puts back the inference graphs that most steps run inside, before and after their passes."""
    if not others:
        return unit
    first = max(0, min(order.find(letter) for letter in set(unit)) - 64)
    sample = order[first : first + _SAMPLE]
    places = [i for i, letter in enumerate(sample) if letter not in others]
    core = without(sample, others)
    spans = []
    start = core.find(unit)
    while start >= 0:
        after = start + len(unit)
        spans.append((places[start], places[after - 1] + 1, places[after] if after < len(core) else len(sample)))
        start = core.find(unit, after)
    if not spans:
        return unit
    body = _commonest([sample[start:end] for start, end, _ in spans])
    between = _commonest([sample[end:following] for _, end, following in spans[:-1] or spans])
    # What also ran before the first pass opens a step, unless it also ran after the last.
    opening = common_suffix(sample[: spans[0][0]], between)
    if finished:
        closing = order[len(order.rstrip("".join(others))) :]
        opening = min(opening, len(between) - len(closing)) if between.startswith(closing) else opening
    elif set(between[len(between) - opening :]) & alphabet.communicating:
        opening = 0
    cut = len(between) - opening
    return between[cut:] + body + between[:cut]


def _commonest(texts: list[str]) -> str:
    return min(Counter(texts).items(), key=lambda item: (-item[1], len(item[0])))[0]


def _inference_step(order: str, alphabet: Alphabet, finished: bool) -> str:
    sample = order[:_SAMPLE]
    unit = _repeating_unit(sample, lambda _: True)
    if not unit:
        return sample
    unit = _best_rotation(unit, order, finished)
    if occasional := _occasional_letters(unit, alphabet):
        return _inference_step(without(order, occasional), alphabet, finished)
    return unit


def _best_rotation(unit: str, order: str, finished: bool) -> str:
    """The rotation that runs first, unless that was a warm-up and the run ends on many more of another."""
    size, twice = len(unit), unit * 2
    order = without(order, set(order) - set(unit))
    if led := _after_a_shorter_step(unit, order):
        return led
    start = next((i for i in range(min(len(order) - size + 1, 4096)) if order[i : i + size] in twice), None)
    opening = unit if start is None else order[start : start + size]
    closing = order[-size:]
    if finished and len(closing) == size and closing in twice:
        repeats = len(order) // size
        from_start = common_prefix(order, opening * repeats, start or 0) // size
        if common_suffix(order, closing * repeats) // size > from_start:
            return closing
    return opening


def _after_a_shorter_step(unit: str, order: str) -> str | None:
    """The rotation whose first run follows steps that begin and end like it, but lack something in between."""
    if unit.count(order[0]) > 1:
        return None
    cut = unit.index(order[0])
    rotation = unit[cut:] + unit[:cut]
    first = order.find(rotation)
    return rotation if first > 1 and order[first - 1] == rotation[-1] else None


def _occasional_letters(unit: str, alphabet: Alphabet) -> set[str]:
    """The letters that run only every few steps, where the unit is really several steps."""
    counts = Counter(unit)
    most = max(counts.values())
    rare = {letter for letter, count in counts.items() if count < most}
    body = [alphabet.roles[letter] for letter in counts if letter not in rare]
    if not rare or any(name_words(role.function) & _LAYER_WORDS for role in body):
        return set()
    if all(name_words(alphabet.roles[letter].function) & _OCCASIONAL_WORDS for letter in rare):
        return rare
    ends = (unit[0] in rare) + (unit[-1] in rare)
    several_functions = len({role.definition for role in body}) > 1
    in_the_middle = ends == 0 and not set(unit.strip("".join(set(counts) - rare))) - rare
    return rare if (several_functions and ends < 2) or (in_the_middle and most > 2) else set()


def distance_from_usual(text: str, usual: str) -> int:
    """0 for the same step. An added graph counts once however often it runs: an evaluation can have any length."""
    ran, expected = Counter(text), Counter(usual)
    otherwise = without(text, ran.keys() - expected.keys()) != usual
    return (expected - ran).total() + len(ran - expected) + otherwise
