"""Hand-built profiles of a GPU, for what the two real ones lack. They follow those in their events and ids.

The model: an op launches its kernels through the runtime, which gives each launch a correlation. The device runs
them one after another, as soon as it is free. A replayed CUDA graph is one launch with many kernels and no ops.
Kineto writes the host's ops first, then the runtime's calls, then the kernels.
"""

import json
from contextlib import contextmanager

BASE_NS = 227 * 7_889_238 * 10**9


class GpuProfile:
    def __init__(self, pid=4000, start_us=1000.0, **header):
        self.pid = self.thread = pid
        self.header = {"schemaVersion": 1, "deviceProperties": [], "baseTimeNanoseconds": BASE_NS} | header
        self.now = self.device_free = start_us
        self.ops, self.launches, self.kernels = [], [], []
        self.open = []

    @contextmanager
    def op(self, name, **args):
        event = self._event("cpu_op", name, self.pid, self.thread, self.now, 0, args)
        args["External id"] = len(self.ops) + 1
        self.ops.append(event)
        self.open.append(args["External id"])
        self.now += 2
        yield
        self.now += 2
        event["dur"] = self.now - event["ts"]
        self.open.pop()
        self.now += 1

    def call(self, key):
        return self.op(f"## Call CompiledFxGraph {key} ##")

    def launch(self, *kernels, function="cudaLaunchKernel", stream=7):
        """Each kernel is a name and microseconds."""
        ids = {"correlation": len(self.launches) + 1} | ({"External id": self.open[-1]} if self.open else {})
        self.launches.append(self._event("cuda_runtime", function, self.pid, self.thread, self.now, 3, ids))
        self.now += 4
        for name, duration in kernels:
            start = max(self.now, self.device_free)
            self.kernels.append(self._event("kernel", name, 0, stream, start, duration, ids))
            self.device_free = start + duration

    def run(self, op, *kernels):
        with self.op(op):
            for kernel in kernels:
                self.launch(kernel)

    def write(self, path):
        path.write_text(json.dumps(self.header | {"traceEvents": self.ops + self.launches + self.kernels}, indent=1))
        return path

    @staticmethod
    def _event(category, name, pid, tid, start, duration, args):
        return {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": start, "dur": duration} | {
            "args": args
        }
