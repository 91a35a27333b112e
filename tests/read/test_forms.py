"""A trace in the forms in which people bring it."""

import bz2
import gzip
import io
import itertools
import lzma
import re
import subprocess
import sys
import tarfile
import zipfile

import lz4.frame
import pytest

import graphtrace
from graphtrace.read import workers as parallel
from graphtrace.read.files.unpack import zstd
from tests.read.logs import TWO_RANKS, causes, contents, order_of
from tests.support import PUBLIC_LOGS, graphtrace_cli

NOISE = b"step 3 | loss 0.71\n"


@pytest.fixture(scope="module")
def logs():
    return {path.name: path.read_bytes() for path in sorted(TWO_RANKS.glob("*.log"))}


@pytest.fixture(scope="module")
def clean():
    return graphtrace.load_trace(TWO_RANKS)


def lines_of(log):
    return [line + b"\n" for line in log.split(b"\n")[:-1]]


def prefixed(make):
    return lambda log: b"".join(make(number).encode() + line for number, line in enumerate(lines_of(log)))


def in_dumps(text):
    return lambda log: log.replace(b"\n\timport math\n", b"\n\timport math\n" + text)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def interleaved(logs):
    writers = [[b"[default%d]:" % rank + line for line in lines_of(log)] for rank, log in enumerate(logs.values())]
    return b"".join(itertools.chain(*itertools.zip_longest(*writers, fillvalue=b"")))


def save(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


EACH_FILE = {
    "crlf": lambda log: log.replace(b"\n", b"\r\n"),
    "crlf twice": lambda log: log.replace(b"\n", b"\r\r\n"),
    "cr": lambda log: log.replace(b"\n", b"\r"),
    "no last newline": lambda log: log[:-1],
    **{
        encoding: lambda log, encoding=encoding: log.decode().encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
    },
    "powershell": lambda log: log.decode().replace("\n", "\r\n").encode("utf-16"),
    "padded with nuls": lambda log: log + b"\0" * 3_000_000,
    "torchrun": prefixed(lambda n: "[default7]:"),
    "srun": prefixed(lambda n: " 3: "),
    "mpirun": prefixed(lambda n: "[1,0]<stderr>:"),
    "ray": prefixed(lambda n: "\x1b[36m(Worker pid=81, ip=10.0.0.1)\x1b[0m "),
    "kubernetes": prefixed(lambda n: f"2026-03-01T10:{n // 600:02}:00.{n * 7}Z stdout F "),
    "github": prefixed(lambda n: f"test\tRun tests\t2026-03-01T10:00:{n % 60:02}.{n:07}Z "),
    "syslog": prefixed(lambda n: f"{'Feb 28' if n < 999 else 'Mar  1'} 10:00:{n % 60:02} node python[9]: "),
    "numbered": prefixed(lambda n: f"{n + 1:6}\t"),
    **{
        f"tabs as {width} spaces": lambda log, w=width: log.replace(b"\n\t", b"\n" + b" " * w) for width in (1, 2, 4, 8)
    },
    "prefix, spaces and crlf": lambda log: prefixed(lambda n: "0: ")(log.replace(b"\n\t", b"\n    ")).replace(
        b"\n", b"\r\n"
    ),
    "output between records": lambda log: log.replace(b"\nV", b"\n" + NOISE + b"\nV"),
    "indented output between records": lambda log: log.replace(b"\nV", b"\nError:\n\tat Main.run\n  File x\nV"),
    "output in dumps": in_dumps(NOISE),
    "traceback in dumps": in_dumps(b'Traceback:\n  File "a.py", line 1\n\n'),
    "progress bar before records": lambda log: log.replace(b"\nV", "\n\r 40%|████  | 4/10".encode() + b"V"),
    "gzip": lambda log: gzip.compress(log, 1),
    "gzip in two parts": lambda log: gzip.compress(log[:5000]) + gzip.compress(log[5000:], 1),
    "xz": lambda log: lzma.compress(log, preset=0),
    "bzip2": lambda log: bz2.compress(log, 1),
    "zstd": lambda log: zstd().compress(log),
    "lz4": lz4.frame.compress,
}
WHOLE_FOLDER = {
    "host folders": lambda logs: {f"node {n}/é/{name}": log for n, (name, log) in enumerate(logs.items())},
    "renamed": lambda logs: {f"Copy ({n}).TXT": log for n, log in enumerate(logs.values())},
    "joined": lambda logs: {"joined": b"".join(logs.values())},
    "joined twice": lambda logs: {"joined": b"".join(logs.values()) * 2},
    "interleaved": lambda logs: {"console.txt": interleaved(logs)},
    "among other files": lambda logs: logs | {"a.txt": b"caf\xe9\n", "b.log": b"", "w.bin": bytes(range(256)) * 9},
    "with copies": lambda logs: logs | {f"{n}/raw.log": log for n, log in enumerate(logs.values())},
    "with earlier copies": lambda logs: (
        logs | {f"0/{name}": log[: log.index(b"\nV", 9000) + 1] for name, log in logs.items()}
    ),
    "zip": lambda logs: {"trace.zip": zipped(logs)},
    "tar.gz": lambda logs: {"trace": gzip.compress(tarred(logs), 1)},
    "zip in tar.zst": lambda logs: {"trace": zstd().compress(tarred({"../inner.zip": zipped(logs)}))},
}


@pytest.mark.parametrize("form", [*EACH_FILE, *WHOLE_FOLDER])
def test_loads_like_the_clean_trace(form, logs, clean, tmp_path):
    change = WHOLE_FOLDER.get(form, lambda logs: {name: EACH_FILE[form](log) for name, log in logs.items()})
    files = change(logs)
    trace = graphtrace.load_trace(save(tmp_path, files))
    assert (trace.problems, trace.run_count) == ([], 1)
    assert contents(trace) == contents(clean)
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == len(files)


@pytest.mark.parametrize("form", ["as recorded", "gzip", "crlf", "output in dumps"])
def test_large_inputs_give_the_same_without_holding_text(form, logs, clean, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "_HELD_BYTES", 0)
    save(tmp_path, {name: EACH_FILE.get(form, bytes)(log) for name, log in logs.items()})
    assert contents(graphtrace.load_trace(tmp_path)) == contents(clean)


def test_text_left_in_a_file_that_is_gone_gives_a_clear_error(logs, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "_HELD_BYTES", 0)
    trace = graphtrace.load_trace(save(tmp_path, logs))
    for name in logs:
        (tmp_path / name).unlink()
    with pytest.raises(graphtrace.TraceError, match="keep it in place"):
        trace.ranks[0].graphs[0].dumps["output_code"].text  # noqa: B018


def damage_first(logs, tmp_path, change):
    name = min(logs)
    damaged = change(logs[name])
    return graphtrace.load_trace(save(tmp_path, logs | {name: damaged})), str(tmp_path / name), damaged


def test_cut_in_an_envelope(logs, clean, tmp_path):
    trace, file, damaged = damage_first(logs, tmp_path, lambda log: log[:-20])
    (problem,) = trace.problems
    assert (problem.cause, problem.file, problem.line) == ("truncated", file, damaged.count(b"\n") + 1)
    assert order_of(trace.ranks[0]) == order_of(clean.ranks[0])
    assert (trace.ranks[0].ended, trace.ranks[1].ended) == (False, True)


def test_cut_in_a_payload(logs, clean, tmp_path):
    trace, file, damaged = damage_first(logs, tmp_path, lambda log: log[: log.rindex(b"\n\timport math\n") + 9])
    (problem,) = trace.problems
    assert (problem.cause, problem.file) == ("truncated", file)
    assert b"inductor_output_code" in damaged.split(b"\n")[problem.line - 1]
    last = trace.ranks[0].compiles[-1]
    assert last.status == "unfinished"
    assert last.dumps["output_code"].text.endswith("\nimport ")
    assert clean.ranks[0].compiles[-1].dumps["output_code"].text.startswith(last.dumps["output_code"].text)


def test_bytes_that_are_not_utf8(logs, clean, tmp_path):
    trace, file, damaged = damage_first(logs, tmp_path, lambda log: log.replace(b"\timport math\n", b"\t# caf\xe9\n"))
    assert sorted(causes(trace)) == ["bad-encoding", "checksum"]
    problem = next(problem for problem in trace.problems if problem.cause == "bad-encoding")
    assert (problem.file, problem.line) == (file, damaged.split(b"\n").index(b"\t# caf\xe9") + 1)
    assert "# café" in trace.ranks[0].graphs[0].dumps["output_code"].text
    assert order_of(trace.ranks[0]) == order_of(clean.ranks[0])


def test_a_hole_of_nuls(logs, clean, tmp_path):
    def punch(log):
        start = log.index(b"\timport math\n")
        return log[:start] + bytes(4096) + log[start + 4096 :]

    trace, _, _ = damage_first(logs, tmp_path, punch)
    assert "nul-bytes" in causes(trace)
    assert order_of(trace.ranks[0]) == order_of(clean.ranks[0])


def test_a_cut_archive_keeps_what_came_before(logs, clean, tmp_path):
    trace, _, _ = damage_first(logs, tmp_path, lambda log: (packed := gzip.compress(log))[: len(packed) * 3 // 4])
    assert "damaged-archive" in causes(trace)
    assert trace.ranks[0].compiles[0].function == clean.ranks[0].compiles[0].function


def test_lost_records_are_a_gap(logs, clean, tmp_path):
    third = rb'V[^\n]*"inductor_graph_execution"[^\n]*\n\t[^\n]*"seq": 2,[^\n]*\n'
    trace, _, _ = damage_first(logs, tmp_path, lambda log: re.sub(third, b"", log))
    assert causes(trace) == ["gap"]
    assert [(gap.index, gap.count) for gap in trace.ranks[0].gaps] == [(2, 1)]


def test_problems_reach_stderr_and_strict_refuses(logs, tmp_path):
    _, file, _ = damage_first(logs, tmp_path, lambda log: log[:-20])
    lenient, strict = graphtrace_cli("order", tmp_path), graphtrace_cli("order", tmp_path, "--strict")
    assert (lenient.returncode, strict.returncode, strict.stdout) == (0, 2, "")
    assert lenient.stderr.count(file) == 1 and "[truncated]" in lenient.stderr


def test_a_pipe(logs, clean):
    result = subprocess.run(
        [sys.executable, "-m", "graphtrace", "order", "/dev/stdin"],
        input=gzip.compress(b"".join(logs.values()), 1),
        capture_output=True,
    )
    assert result.stdout.decode() == graphtrace_cli("order", TWO_RANKS).stdout != ""


def test_the_twenty_forms_of_the_shared_script(public_logs, clean, tmp_path):
    subprocess.run([sys.executable, PUBLIC_LOGS.parent / "messy.py", TWO_RANKS, tmp_path], check=True)
    same, damaged = sorted(tmp_path.glob("same/*")), sorted(tmp_path.glob("damaged/*"))
    assert len(same) + len(damaged) == 20
    for folder in same:
        trace = graphtrace.load_trace(folder)
        assert (contents(trace), trace.problems) == (contents(clean), []), folder.name
    for folder in damaged:
        trace = graphtrace.load_trace(folder)
        assert trace.problems and all(problem.file and problem.line for problem in trace.problems), folder.name
        assert [len(rank.compiles) for rank in trace.ranks.values()] == [2, 2]
