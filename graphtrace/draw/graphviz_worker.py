"""The program that runs Graphviz. It imports nothing of graphtrace, so that it starts quickly.

Its arguments are the engine ("pygraphviz", or the path of `dot`), the lifeline's descriptor and the import path. A
request is a line of JSON with the graph. A reply is a line of JSON with `layout` or `error`.
"""

import json
import os
import signal
import sys
from contextlib import suppress


def main(engine: str, lifeline: str, *import_path: str) -> None:
    sys.path[:] = import_path
    if lifeline:
        if worker := os.fork():
            guard(worker, int(lifeline))
        os.setpgid(0, 0)
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for request in sys.stdin:
        try:
            reply = {"layout": lay_out(engine, json.loads(request)).decode()}
        except Exception as error:
            reply = {"error": str(error).strip().partition("\n")[0][:200] or type(error).__name__}
        print(json.dumps(reply), file=replies, flush=True)


def guard(worker: int, lifeline: int) -> None:
    """Ends the worker and all that it started, once graphtrace writes to the lifeline or dies.

    A thread could not, since Graphviz holds the interpreter's lock until it is done.
    """
    os.close(0)
    os.close(1)
    with suppress(OSError):
        os.setpgid(worker, worker)  # in case the lifeline is cut before the worker has run at all
    os.read(lifeline, 1)
    with suppress(OSError):
        os.killpg(worker, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    os._exit(code if code >= 0 else 128 - code)


def lay_out(engine: str, graph: str) -> bytes:
    if engine == "pygraphviz":
        import pygraphviz

        return bytes(pygraphviz.AGraph(string=graph).draw(format="json0", prog="dot"))
    import subprocess

    done = subprocess.run([engine, "-Tjson0"], input=graph.encode(), capture_output=True)
    # It exits with 1 after some troubles that still leave a layout.
    if not done.stdout:
        raise RuntimeError(done.stderr.decode(errors="replace") or f"exit status {done.returncode}")
    return done.stdout


if __name__ == "__main__":
    main(*sys.argv[1:])
