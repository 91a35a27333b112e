"""The records of format 2: numbers past gaps, members of groups, and damage."""

import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import graphtrace
from graphtrace import schema
from graphtrace.model import Site
from graphtrace.read.build.numbering import Counts, number_events
from graphtrace.record.batches import batch_record
from tests.read.logs import Log, causes

SITES = [Site("span", "plain"), *(Site("collective", "op", series=series) for series in "aab")]
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=6,
)
COLLECTIVE = {"op": "send", "group": "1", "root": 1, "tag": 0, "dtype": "bfloat16", "shape": [2], "device": "cpu"}
LINE = ["/job/train.py", 7, "main"]
RECORDS = {
    schema.GROUP: {"group": "1", "members": [[6, 2, -2], [0, 1, 1]], "backend": "gloo"},
    schema.SITE: {"site": 0, "kind": "collective", "name": "send", "series": "s", "location": LINE},
    schema.COUNTS: {"entries": 6, "counts": {"s": 4}},
    schema.STACKS: {"time_ns": 9, "threads": [{"thread": 1, "stack": 0, "frames": [LINE], "location": LINE}]},
    schema.END: {"time_ns": 10, "error": "KeyError", "message": "'x'", "frames": [LINE], "location": LINE},
}


def load(folder, **changed):
    """Two events, after five that are lost."""
    records = {**RECORDS, schema.SITE: {**RECORDS[schema.SITE], "collective": COLLECTIVE}, **changed}
    log = Log()
    log.add(schema.PROCESS, {"process": "p", "format": 2, "wall_ns": 10**18, "monotonic_ns": 0, "probes": ["spans"]})
    rows = [[seq, schema.KIND_SITE, 0, 1, seq, 1, schema.RETURNED] for seq in (5, 6)]
    for key, body in {schema.EXECUTION: batch_record("p", np.array(rows).T), **records}.items():
        if body is not None:
            log.add(key, {**body, "process": "p"})
    (folder / "trace.log").write_text("".join(line.rstrip("\n") + "\n" for line in log.lines))
    return graphtrace.load_trace(folder / "trace.log")


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=40))
def test_a_number_is_right_or_unknown_and_known_wherever_a_count_tells_it(events):
    true, counts, noted = [], {}, []
    for seq, (site, _, note) in enumerate(events):
        series = SITES[site].series
        true.append(counts.get(series, 0) if series else -1)
        counts = {**counts, series: true[-1] + 1} if series else counts
        noted += [Counts(seq + 1, counts)] * (note == 0)
    kept = np.array([seq for seq, (_, loss, _) in enumerate(events) if loss], np.int64)
    sites = np.array([events[seq][0] for seq in kept], np.int32)

    for seq, number in zip(kept.tolist(), number_events(kept, sites, SITES, noted).tolist(), strict=True):
        is_told = any(set(range(*sorted((seq, at)))) <= set(kept.tolist()) for at in [0, *(n.entries for n in noted)])
        assert number == (true[seq] if is_told else -1)


def test_a_site_gives_its_events_their_facts(tmp_path):
    rank = load(tmp_path).ranks[0]
    first, second = rank.timeline
    assert (first.number, second.number, rank.counts, rank.groups["1"].members) == (3, 4, {"s": 5}, (6, 4, 0))
    assert (first.collective.root, first.collective.dtype, first.collective.shape) == (4, "bf16", (2,))
    assert str(first.location) == str(rank.stacks[0].frames[0]) == str(rank.processes[0].error_location) == "train.py:7"


def test_events_whose_site_is_lost_are_kept_and_reported(tmp_path):
    trace = load(tmp_path, **{schema.SITE: None})
    assert [event.kind for event in trace.ranks[0].timeline] == ["unknown"] * 2 and "unknown-site" in causes(trace)


def test_a_site_of_a_later_kind_is_shown(tmp_path):
    trace = load(tmp_path, **{schema.SITE: {"site": 0, "kind": "kernel", "name": "gemm"}})
    assert [(event.kind, event.name) for event in trace.ranks[0].timeline] == [("kernel", "gemm")] * 2


@given(data=st.data(), junk=JUNK)
def test_junk_in_any_field_costs_no_event_and_no_verdict(tmp_path_factory, data, junk):
    key = data.draw(st.sampled_from([*RECORDS, "collective"]))
    body = COLLECTIVE if key == "collective" else RECORDS[key]
    body = {**body, data.draw(st.sampled_from(list(body))): junk}
    changed = {schema.SITE: {**RECORDS[schema.SITE], "collective": body}} if key == "collective" else {key: body}
    trace = load(tmp_path_factory.mktemp("junk"), **changed)
    assert len(list(trace.ranks[0].timeline)) == 2
    json.dumps(graphtrace.diagnose(trace).to_json())
