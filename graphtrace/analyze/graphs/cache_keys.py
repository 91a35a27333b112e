"""What PyTorch logged of a look-up in its compile caches, and how two keys differ."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

from graphtrace.analyze.quoting import shorten
from graphtrace.model import Compile, Dump, Graph

_COMPONENT = re.compile(r"\[(?P<hash>\w+)\] (?P<name>[^:\n]+): ?(?P<value>.*)", re.DOTALL)
_ITEM = re.compile(r"\[([A-Za-z_][\w.]*)\]$")
_DEVICE_INDEX = re.compile(r", index=\d+(?=\))|(?<=cuda):\d+|(?<=BoxedDeviceIndex\(value=)\d+")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_LITERAL = re.compile(r"(True|False|None|-?[\d.e+-]+|torch\.\w+)$|\w*[(\[{<]")
_FIELD_BORDER = re.compile(r", (?=(?!index=)\w+=|'[\w.]+': )")
# In the JSON of the settings, which is itself a string in the JSON of the metrics.
_TURNED_OFF = re.compile(r'"(force_disable_caches(?=\\": t)|fx_graph_cache(?=\\": f))\\": (true|false)')
_GARBLED = re.compile("[\x00-\x08\x0e-\x1f\ufffd]")
# The graph itself, and what follows from its inputs. All else is a setting of the process.
_OF_THE_GRAPH = ("gm", "example_inputs", "inputs_to_check", "fx_kwargs.static_input_idxs", "fx_kwargs.user_visible")
_LONGEST_VALUE = 120


class _Component(NamedTuple):
    hash: str
    value: str


class KeyDifference(NamedTuple):
    name: str  # "inductor_config.max_autotune", "example_inputs[0]"
    first: str  # each with the name, which can show the value to be a secret: "default_dtype = torch.float32"
    second: str

    @property
    def is_setting(self) -> bool:
        return not self.name.startswith(_OF_THE_GRAPH)

    @property
    def subject(self) -> str:
        return self.name if self.is_setting else "the graph" if self.name == "gm" else "the inputs"


@dataclass(frozen=True)
class Lookup:
    state: str  # "hit", "miss" or "bypass"
    key: str | None
    bypass_reason: str | None
    failed_guard: str | None  # an entry had this key, but is for other sizes
    _lines: Any = field(repr=False)

    @cached_property
    def components(self) -> dict[str, _Component]:
        lines = self._lines if isinstance(self._lines, list) else []
        found = filter(None, (_COMPONENT.fullmatch(line) for line in lines if isinstance(line, str)))
        return {_ITEM.sub(r".\1", part["name"]): _Component(part["hash"], part["value"]) for part in found}


def graph_lookup(graph: Graph) -> Lookup | None:
    """In Inductor's cache of graphs."""
    return _lookup(graph.dumps, "fx_graph_cache_") if graph.cache else None


def autograd_bypass(dumps: Mapping[str, Dump]) -> str | None:
    """Why a compile went round AOTAutograd's cache, which lies in front of Inductor's."""
    lookup = _lookup(dumps, "aotautograd_cache_") if "aotautograd_cache_bypass" in dumps else None
    return lookup.bypass_reason if lookup else None


def cache_switch(entry: Compile | None) -> str | None:
    """The setting that kept Inductor from looking into its cache, if one did."""
    if entry is None or entry.cache or "metrics" not in entry.dumps or not entry.graphs:
        return None
    found = _TURNED_OFF.search(entry.dumps["metrics"].text) if entry.graphs[0].backend == "inductor" else None
    return found and f"{found[1]} = {found[2].title()}"


def _lookup(dumps: Mapping[str, Dump], prefix: str) -> Lookup | None:
    state = next((state for state in ("bypass", "miss", "hit") if prefix + state in dumps), None)
    try:
        record = json.loads(dumps[prefix + state].text) if state else None
    except (ValueError, RecursionError):
        return None
    if state is None or not isinstance(record, dict):
        return None
    texts = {name: value for name, value in record.items() if isinstance(value, str)}
    guard = texts.get("cache_status_guard_expr", "") if texts.get("cache_status_detailed") == "guard_miss" else None
    return Lookup(state, texts.get("key"), texts.get("cache_bypass_reason"), guard, record.get("components"))


def key_differences(first: Lookup, second: Lookup, *, between_ranks: bool = False) -> list[KeyDifference]:
    """Settings first. Hashes decide, since equal values can print differently, as a function's address does."""
    if first.key == second.key or not (first.components and second.components):
        return []
    ours, theirs = first.components, second.components
    names = [name for name in ours | theirs if ours.get(name, ("",))[0] != theirs.get(name, ("",))[0]]
    if between_ranks:
        names = [name for name in names if not _only_in_device_index(ours.get(name), theirs.get(name))]
    if "torch_version" in names:  # which accounts for other defaults and other graphs
        names = ["torch_version"]
    if sum(name.startswith("system_info") for name in names) > 1:
        names = [name for name in names if name != "system_info.hash"]
    found = (KeyDifference(name, *_phrases(name, ours.get(name), theirs.get(name))) for name in names)
    return sorted(found, key=lambda difference: not difference.is_setting)


def _only_in_device_index(first: _Component | None, second: _Component | None) -> bool:
    if first is None or second is None or first.value == second.value:
        return False
    return _DEVICE_INDEX.sub("", first.value) == _DEVICE_INDEX.sub("", second.value)


def _phrases(name: str, *sides: _Component | None) -> Iterator[str]:
    texts = [_ADDRESS.sub("", side.value) if side else "" for side in sides]
    if all(sides):
        texts = _differing_pieces(*texts)
    values = [shorten(f"{name} = {_as_literal(name, text)}", len(name) + _LONGEST_VALUE) for text in texts]
    is_unreadable = values[0] == values[1] or any(side and _GARBLED.search(side.value) for side in sides)
    for side, value in zip(sides, values, strict=True):
        if side is None:
            yield f"no {name}"
        elif is_unreadable:
            yield f"{name} with the hash {side.hash[:8]}"
        else:
            yield value


def _as_literal(name: str, text: str) -> str:
    return text if _LITERAL.match(text) or name.startswith(_OF_THE_GRAPH) else repr(text)


def _differing_pieces(first: str, second: str) -> list[str]:
    """Of a long value: the first line that differs, or the named fields that do."""
    if "\n" in first or "\n" in second:
        lines = zip_longest(first.split("\n"), second.split("\n"), fillvalue="")
        pair = next((pair for pair in lines if pair[0] != pair[1]), ("", ""))
        return [f"(… {line.partition(';  ')[0].strip()} …)" for line in pair]
    if max(len(first), len(second)) <= _LONGEST_VALUE:
        return [first, second]
    fields = [_FIELD_BORDER.split(text.removeprefix("TensorMetadata(")) for text in (first, second)]
    if min(map(len, fields)) == 1:
        return [first, second]
    return [f"({', '.join(piece for piece in own if piece not in other)})" for own, other in (fields, fields[::-1])]
