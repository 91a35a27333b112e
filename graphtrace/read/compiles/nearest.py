"""PyTorch logs one failed guard for each earlier compile. The cause is that of the compile most like the new one."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from graphtrace.model import Compile, CompileId, Dump
from graphtrace.read.compiles.group import parse_compile_id

_LEAF = re.compile(r"\+- [A-Z][A-Z_0-9]+: (.*?)(?:  +#.*)?$", re.MULTILINE)
_SIZES = re.compile(r", size=\[.*")
_ON_SIZES = re.compile(r"\.size\(\)|\.stride\(\)|(?:size|stride) mismatch")
_NUMBERED_GLOBAL = re.compile(r"___\d+'")
_VALUE = re.compile(r" == .*|expected .*|, \d+\).*")
_OF_ANOTHER_CALL = re.compile(r"GLOBAL_STATE|len\(|keys\(\)|___check_|___dict_contains|^not | is (not )?None")


def nearest_first(reasons: Sequence[str], compile: Compile, earlier: Mapping[CompileId, Compile]) -> list[str]:
    """Each reason begins with the id of an earlier compile. PyTorch lists the one that was used last first."""
    guards = [reason.partition(": ")[2].partition("\n")[0].partition("  # ")[0].strip() for reason in reasons]
    if len({_VALUE.sub("", guard) for guard in guards}) < 2:
        return list(reasons)
    ids = (parse_compile_id(reason.partition(": ")[0]) for reason in reasons)
    others = [earlier.get(compile_id) if compile_id else None for compile_id in ids]
    own = _conditions(compile.dumps.get("guards"))
    theirs = [_conditions(other.dumps.get("guards") if own and other else None) for other in others]
    comparable = any(theirs)

    def distance(position: int) -> tuple[bool, float, int, int]:
        other, guard = others[position], guards[position]
        is_another_function = other is None or (other.label, other.filename) != (compile.label, compile.filename)
        unlike = len(own ^ theirs[position]) if theirs[position] else float("inf") if comparable else 0
        # With no guards to compare, as at the limit: a size is the least that can differ, and a mode the most.
        sort = 0 if _ON_SIZES.search(guard) else 2 if _OF_ANOTHER_CALL.search(guard) else 1
        return is_another_function, unlike, sort, len(guard.split()) if "GLOBAL_STATE" in guard else 0

    nearest = min(range(len(reasons)), key=distance)
    return [reasons[nearest], *reasons[:nearest], *reasons[nearest + 1 :]]


def _conditions(guards: Dump | None) -> frozenset[int]:
    return frozenset() if guards is None else _hashed_conditions(guards)


@lru_cache(maxsize=64)
def _hashed_conditions(guards: Dump) -> frozenset[int]:
    """Without those on sizes, which a new compile often makes dynamic."""
    conditions = (_SIZES.sub("", _NUMBERED_GLOBAL.sub("", text.strip())) for text in _LEAF.findall(guards.text))
    return frozenset(hash(text) for text in conditions if not _ON_SIZES.search(text))
