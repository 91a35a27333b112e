import json
import re
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphtrace
from graphtrace.read.files import decode
from tests.read.logs import ONE_PROCESS, Log

PAYLOADS = st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from("\n\n\t \r]V{"), max_size=60), max_size=6)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "a.log"


@cache
def sample():
    """A real log without its bulk, so that most cuts and changes hit something that is parsed."""
    records = re.split(rb"\n(?!\t)", next(ONE_PROCESS.glob("*.log")).read_bytes())
    kept = (record for record in records if b"chromium_event" not in record and b"fx_graph_cache" not in record[:200])
    return re.sub(rb'"\w+_config": "(?:[^"\\]|\\.)*", ', b"", b"\n".join(kept))


def load(path, data):
    path.write_bytes(data)
    try:
        return graphtrace.load_runs(path)
    except graphtrace.TraceError:
        return []


def starts(trace):
    return [(execution.graph.name, execution.start_ns) for execution in trace.ranks[0].executions]


@settings(max_examples=200)
@given(st.randoms(use_true_random=True))
def test_a_log_cut_at_any_byte_gives_a_prefix(scratch, random):
    log = sample()
    end = random.randrange(random.choice([0, log.index(b"inductor_graph_execution")]), len(log))
    (whole,) = load(scratch, log)
    for trace in load(scratch, log[:end]):
        assert starts(trace) == starts(whole)[: len(starts(trace))]
        assert len(starts(trace)) >= len(re.findall(rb'\n\t\{"graph": "graph_[^\n]*\}', log[:end]))
        between_records = log[end - 1 : end + 1] == b"\nV" or log[end : end + 2] == b"\nV"
        assert between_records or trace.problems or not log[end:].split(b"\nV")[0].strip()


@given(PAYLOADS, st.sampled_from([b"", b"[rank0]:", b"12: "]), st.booleans(), st.integers(7, 200))
def test_payloads_survive_prefixes_line_ends_and_chunk_borders(scratch, payloads, prefix, crlf, chunk_bytes):
    log = Log().add("note")
    for number, payload in enumerate(payloads):
        log.artifact(f"dump{number}", payload)
    data = b"".join(prefix + line.encode() + (b"\r\n" if crlf else b"\n") for line in log.lines)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decode, "_CHUNK_BYTES", chunk_bytes)
        (trace,) = load(scratch, data)
    assert [dump.text for dump in trace.ranks[0].dumps.values()][1:] == payloads
    assert trace.problems == []


@settings(max_examples=300)
@given(st.randoms(use_true_random=True), st.lists(JSON, min_size=1, max_size=8))
def test_any_value_in_any_field_is_survived(scratch, random, values):
    lines = sample().split(b"\n")
    headers = [number for number, line in enumerate(lines) if line.startswith(b"V")]
    for value in values:
        number = random.choice(headers)
        head, _, envelope = lines[number].partition(b"] ")
        holder = record = json.loads(envelope)
        key = random.choice(list(holder))
        while isinstance(holder[key], dict | list) and holder[key] and random.random() < 0.9:
            holder = holder[key]
            key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = value
        lines[number] = head + b"] " + json.dumps(record).encode()
    traces = load(scratch, b"\n".join(lines))
    assert all(e.graph.label for trace in traces for rank in trace.ranks.values() for e in rank.executions)
