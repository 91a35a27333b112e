"""`--events`, and Perfetto's tracks, on timelines that hold more than executions."""

import csv
import json
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from graphtrace.ir.collectives import Collective
from graphtrace.masking import Secrets
from graphtrace.model import Frame, Gap, Graph, Process, Rank, Site, Stack, Timeline, Trace
from graphtrace.report.export.perfetto import perfetto_json
from graphtrace.report.export.rows import csv_text, json_lines, order_json
from graphtrace.report.order_text import order_lines
from graphtrace.schema import OPEN, RETURNED

START_NS, MS = 1_800_000_000 * 10**9, 10**6
LINE = Frame("/home/me/train.py", 61, "train")
GRAPH = Site.of_graph(Graph("graph_0", None, "forward", "model", "/home/me/train.py", 20))
LOADER = Site("loader", "fetch", LINE, series="loader train.py:61")
SPAN = Site("span", "=1+1\x1b[2J", LINE)
REDUCE = Collective("all_reduce", "0", (8, 4), "f32", True, "sum", device="cpu")
COLLECTIVE = Site("collective", "all_reduce", LINE, collective=REDUCE, called="backward", series="group 0")
OPTIMIZER = Site("optimizer", "SGD.step", LINE, series="optimizer 0")
# Each with its start and its duration in milliseconds.
STEP = [(LOADER, 0, 1), (SPAN, 2, 5), (GRAPH, 3, 2), (COLLECTIVE, 8, 1), (OPTIMIZER, 9, 1)]


def rank_of(events, number=0, **fields):
    """An event is a site, a start and a duration, which is None if it is open, and perhaps a thread."""
    sites, seen, rows = list(dict.fromkeys(event[0] for event in events)), Counter(), []
    for seq, (site, start, duration, *thread) in enumerate(events):
        timing = (-1, OPEN) if duration is None else (duration * MS, RETURNED)
        in_series = seen[site.series] if site.series else -1
        rows.append((seq, sites.index(site), START_NS + start * MS, *timing, *(thread or [7]), in_series))
        seen[site.series] += 1
    types = (np.int64, np.int32, np.int64, np.int64, np.uint8, np.int64, np.int32)
    timeline = Timeline(sites, *map(np.array, zip(*rows, strict=True), types))
    process = Process(1, recorded=True, ended=False, start_ns=START_NS, last_seen_ns=START_NS + 1000 * MS)
    return Rank(number, timeline=timeline, order_source="graphtrace", processes=[process], **fields)


def training(number=0):
    return rank_of([(site, 10 * step + start, ms) for step in range(6) for site, start, ms in STEP], number)


def listing(*ranks, all_events=True):
    return list(order_lines(Trace({rank.number: rank for rank in ranks}), Secrets(), all_events))


def perfetto_tracks(rank):
    events = json.loads(b"".join(perfetto_json(Trace({0: rank}), Secrets())))["traceEvents"]
    names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] != "M" and event["cat"] not in ("finding", "step"):
            tracks[names[event["tid"]]].append(event)
    return tracks


def test_order_folds_all_events_and_joins_ranks_that_agree():
    title, fold, *lines = listing(training(0), training(1))
    assert (title, fold.strip()) == ("ranks 0, 1: 30 events", "6 times:")
    assert [" ".join(line.split()) for line in lines] == [
        "fetch loader #0 train.py:61",
        "=1+1\\x1b[2J span train.py:61",
        "0 model forward graph_0 train.py:20",
        "all_reduce collective #0 f32[8, 4] sum, group 0 train.py:61",
        "SGD.step optimizer #0 train.py:61",
    ]
    assert listing(training(), all_events=False)[1].split()[:4] == ["0", "model", "×", "6"]


def test_a_gap_stands_where_the_events_were_lost():
    rank = rank_of(STEP, gaps=[Gap(1, 40)])
    rank.timeline.seq[4:] += 40
    assert [line.split()[-1] for line in listing(rank)[-3:]] == ["train.py:61", "recorded)", "train.py:61"]


def test_rows_gain_events_and_columns_only_when_asked():
    trace = Trace({0: training()})
    plain, rows = ([*map(json.loads, b"".join(json_lines(trace, all_events=all)).splitlines())] for all in (0, 1))
    assert len(plain[0]) == 13 and list(rows[0])[:13] == list(plain[0])
    assert [{name: row[name] for name in plain[0]} for row in rows if row["graph"]] == plain
    assert [row["kind"] for row in rows] == ["loader", "span", "forward", "collective", "optimizer"] * 6
    assert [row["step"] for row in rows] == [step for step in range(6) for _ in STEP]
    wanted = {"index": None, "number": 5, "name": "all_reduce", "location": "train.py:61", "called": "backward"}
    assert rows[-2].items() >= (wanted | {"group": "0", "shape": [8, 4], "dtype": "f32", "reduce_op": "sum"}).items()
    (with_events,) = json.loads(b"".join(order_json(trace, all_events=True)))["ranks"]
    assert with_events.pop("events") == rows
    assert [with_events] == json.loads(b"".join(order_json(trace)))["ranks"]
    table = list(csv.DictReader(b"".join(csv_text(trace, all_events=True)).decode().splitlines()))
    assert (table[1]["name"], table[3]["shape"], list(table[0])) == ("'=1+1\\x1b[2J", "[8, 4]", list(rows[0]))


def test_perfetto_nests_events_on_their_thread_and_sets_async_collectives_apart():
    events = [(GRAPH, 0, 5), (COLLECTIVE, 1, 2), (COLLECTIVE, 6, 9), (COLLECTIVE, 7, 3), (GRAPH, 8, 9), (SPAN, 9, 1, 8)]
    tracks = perfetto_tracks(rank_of(events))
    assert {name: [event["ts"] // 1000 for event in track] for name, track in tracks.items()} == {
        "graphs": [0, 1, 8],
        "async collectives": [6],
        "async collectives 2": [7],
        "thread 8": [9],
    }
    assert tracks["graphs"][1]["args"].items() >= {"group": "0", "number": 0, "location": "train.py:61"}.items()


def test_perfetto_shows_where_a_rank_stalled():
    frames = (LINE, Frame("/home/me/data.py", 42, "Tokens.__getitem__"))
    stacks = [Stack(START_NS + 900 * MS, 7, frames, "MainThread", frames[1]), Stack(START_NS + 900 * MS, 8, ())]
    tracks = perfetto_tracks(rank_of([(GRAPH, 0, 5), (LOADER, 10, None)], stacks=stacks))
    assert (tracks["graphs"][1]["name"], tracks["graphs"][1]["dur"]) == ("fetch (unfinished)", 990_000)
    (stall,) = tracks["stalls"]
    assert stall["name"] == "Tokens.__getitem__ (data.py:42)"
    assert [thread["frames"] for thread in stall["args"]["threads"]] == [["train (train.py:61)", stall["name"]], []]


@pytest.mark.parametrize("seed", range(20))
def test_perfetto_keeps_every_event_and_its_slices_nest(seed):
    chance = random.Random(seed)
    events = [
        (chance.choice(STEP)[0], start, chance.choice([None, 0, 1, 3, 10, 50]), chance.choice([7, 8]))
        for start in sorted(chance.choices(range(100), k=60))
    ]
    tracks = perfetto_tracks(rank_of(events))
    assert sum(map(len, tracks.values())) == len(events)
    for track in tracks.values():
        ends = []
        for event in track:
            ends = [end for end in ends if end > event["ts"]]
            assert all(event["ts"] + event["dur"] <= end for end in ends)
            ends.append(event["ts"] + event["dur"])
