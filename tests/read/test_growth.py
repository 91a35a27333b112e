"""The work of reading grows no faster than the input. It is counted in lines of Python run, not timed."""

import hashlib
import json

import pytest

import graphtrace
from graphtrace import schema
from tests.read.logs import Log
from tests.support import count_lines_run


def stamp(second):
    return f"0301 {10 + second // 3600}:{second // 60 % 60:02}:{second % 60:02}"


def code(number, kind="inference"):
    return f"# AOT ID: ['{number}_{kind}']"


def md5(text):
    return hashlib.md5(text.encode()).hexdigest()


def unfinished_compiles(size):
    log = Log()
    for frame in range(size):
        log.start(frame=frame)
    return [log]


def breaks(size):
    log = Log()
    for frame in range(size):
        log.compile(f"torch_dynamo_resume_in_f_at_{frame + 8}", frame)
    return [log]


def refused_recompiles(size):
    log = Log().compile()
    for frame in range(1, size):
        log.artifact("recompile_reasons", "x changed", frame=frame)
    return [log]


def specializations(size):
    log = Log().start()
    for number in range(size):
        log.add("guard_added_fast", {"expr": f"s{number} > 1"}, frame=0)
    return [log.finish()]


def graphs_of_one_compile(size):
    log = Log().recorded("p").start()
    for number in range(size):
        log.add("aot_forward_graph", payload="f", frame=0).add("aot_backward_graph", payload="b", frame=0)
        log.add("inductor_output_code", payload=code(number, "forward"), frame=0)
    log.finish(metrics={"duration_us": 5})
    for number in reversed(range(size)):
        log.add("inductor_output_code", payload=code(number, "backward"), frame=0)
        log.graph(number, code_md5=md5(code(number, "backward")))
    return [log]


def graphs_without_compile_ids(size):
    log = Log().recorded("p")
    for frame in range(size):
        log.start(frame=frame).add("inductor_output_code", payload=code(frame), frame=frame).finish(frame=frame)
        log.note("graph", graph=f"graph_{frame}", compile_id=None, code_md5=md5(code(frame)))
    return [log]


def pytorchs_order(size):
    order = {"graph_execution_order": [{"compile_id": f"{frame}/0"} for frame in range(size)]}
    return [breaks(size)[0].artifact(schema.PYTORCH_ORDER, json.dumps(order))]


def pytorchs_single_records(size):
    (log,) = breaks(size)
    for frame in range(size):
        log.artifact(schema.EXECUTION, json.dumps({"graph": f"graph_{frame}"}))
    return [log]


def labels(size):
    log = Log().recorded("p")
    for number in range(size):
        log.note("label", label=number, text=str(number)).entries([number], schema.KIND_MARK, number)
    return [log]


def restarts_on_two_hosts(size):
    return [
        Log(7, rank, stamp(restart)).recorded(
            f"{rank}.{restart}", restart, host=str(rank), launcher=str(rank), restart=restart
        )
        for restart in range(size)
        for rank in (0, 1)
        if (restart, rank) != (3, 1)
    ]


def runs_of_one_driver(size):
    return [
        Log(2 * run + rank, rank, stamp(run)).recorded(f"{rank}.{run}", run, parent="driver")
        for run in range(size)
        for rank in (0, 1)
    ]


def ranks_with_one_pid(size):
    return [Log(1, rank, stamp(rank)).compile() for rank in range(size)]


def compile_workers(size):
    parent = Log(1).compile()
    parent.stamp = stamp(size + 1)
    workers = [Log(2 + n, stamp=stamp(n + 1)).artifact("a", "b").artifact("c", "d", frame=0) for n in range(size)]
    return [parent.add("note"), *workers]


def files_of_one_process(size):
    return [Log(stamp=stamp(number)).recorded("p") for number in range(size)]


def lines_run(logs, folder):
    for number, log in enumerate(logs):
        log.write(folder / f"{number}.log")
    return count_lines_run(lambda: graphtrace.load_runs(folder))


SHAPES = [
    *(unfinished_compiles, breaks, refused_recompiles, specializations, graphs_of_one_compile),
    *(graphs_without_compile_ids, pytorchs_order, pytorchs_single_records, labels, restarts_on_two_hosts),
    *(runs_of_one_driver, ranks_with_one_pid, compile_workers, files_of_one_process),
]


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.__name__)
def test_each_further_record_costs_the_same(shape, tmp_path):
    _, small, middle, large = (lines_run(shape(size), tmp_path / str(size)) for size in (4, 100, 200, 400))
    assert large - middle < 2.1 * (middle - small)
