"""Signal handlers raise, mark, fork, sleep and run graphs at random moments, beside threads that do the same.

Usage: stress.py SEED... Each seed is one job. Each of its processes writes down what it did, in `done-<pid>.json`.
The graphs are Inductor's own objects, since Dynamo's wrappers are not made to be interrupted.
"""

import faulthandler
import json
import os
import random
import resource
import shutil
import signal
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import torch
import torch.distributed as dist
from forks import STUCK_S, kill, limit_files, run_in_fork, warm_up
from torch._inductor.compile_fx import compile_fx_inner
from torch._logging import trace_structured
from torch.fx.experimental.proxy_tensor import make_fx

import graphtrace

SECONDS = 2.5
MOST_CHILDREN = 6
ERRORS = (TimeoutError, KeyError, AttributeError, RuntimeError, ValueError, IndexError, KeyboardInterrupt, OSError)
TROUBLES = ("none", "none", "none", "kill", "full disk", "removal")
SHARES = {"graph": 60, "mark": 15, "step": 8, "span": 10, "collective": 4, "optimizer": 2, "loader": 1}
ones = torch.ones(4)
graphs, owner = {}, []


def all_reduce(size):
    tensor = torch.ones(size)
    dist.group.WORLD.allreduce([tensor]).wait()
    assert tensor.tolist() == [1] * size


class Tally:
    """What one thread has done. A call that a handler interrupts has begun and is not done."""

    def __init__(self):
        self.begun, self.done = Counter(), Counter()
        self.doing = None

    def work(self, dice, count):
        for _ in range(count):
            [name] = dice.choices(list(SHARES), list(SHARES.values()))
            # Gloo's threads do not survive a fork. Until it is sure of its process, a thread may go on to use them.
            self.doing = name
            name = self.doing = "span" if name == "collective" and os.getpid() != owner[0] else name
            self.begun[name] += 1
            if name == "graph":
                factor = dice.choice(list(graphs))
                assert graphs[factor]([ones])[0].tolist() == [factor] * 4
            elif name == "step":
                graphtrace.step()
            elif name == "span":
                with torch.profiler.record_function(f"span {dice.randrange(20)}"):
                    pass
            elif name == "collective":
                all_reduce(dice.randrange(1, 5))
            elif name == "optimizer":
                with torch.profiler.record_function("Optimizer.step#SGD.step"):
                    pass
            elif name == "loader":
                with torch.profiler.record_function("enumerate(DataLoader)#Iterator.__next__"):
                    pass
            else:
                graphtrace.mark(f"label {dice.randrange(dice.choice([5, 10**9]))}")
            self.done[name] += 1


class Job:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.trouble = self.dice.choice(TROUBLES)
        self.gap_s = self.dice.choice([0.0002, 0.002, 0.02])
        self.end = time.monotonic() + SECONDS
        self.is_child = self.may_raise = False
        self.tallies, self.children, self.raised, self.caught = [], [], [], []
        self.main = self.new_tally()

    def new_tally(self):
        self.tallies.append(tally := Tally())
        return tally

    def run(self):
        faulthandler.dump_traceback_later(STUCK_S, exit=True)
        sys.unraisablehook = self.note_dropped
        owner.append(os.getpid())
        dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
        sys.setswitchinterval(self.dice.choice([1e-5, 5e-3]))
        bodies = [self.keep_working] * self.dice.randrange(4) + [self.keep_logging, self.make_trouble]
        threads = [threading.Thread(target=body, args=(random.Random(self.dice.random()),)) for body in bodies]
        dice = random.Random(self.dice.random())
        for thread in threads:
            thread.start()
        self.arm()
        while time.monotonic() < self.end:
            try:
                self.may_raise = True
                self.main.work(dice, 50)
                self.may_raise = False
            except ERRORS as error:
                self.caught.append(error)
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        for thread in [] if self.is_child else threads:
            thread.join()
        self.finish()

    def note_dropped(self, dropped):
        """Python drops what is raised in a weak reference's callback. PyTorch has such callbacks, and we must not."""
        if dropped.exc_value in self.raised and not getattr(dropped.object, "__module__", "").startswith("graphtrace"):
            self.caught.append(dropped.exc_value)
        else:
            sys.__unraisablehook__(dropped)

    def finish(self):
        statuses = [os.waitpid(child, 0)[1] for child in self.children]
        facts = {
            "trouble": self.trouble,
            "is_child": self.is_child,
            "begun": sum((tally.begun for tally in self.tallies), Counter()),
            "done": sum((tally.done for tally in self.tallies), Counter()),
            "raised": len(self.raised),
            "swallowed": [error.args[1] for error in self.raised if error not in self.caught],
            "failed_children": list(filter(None, statuses)),
        }
        Path(f"done-{os.getpid()}.json").write_text(json.dumps(facts))
        if self.is_child:
            os._exit(0)
        if self.trouble == "kill":
            kill()

    def arm(self):
        signal.signal(signal.SIGALRM, self)
        signal.setitimer(signal.ITIMER_REAL, self.gap_s * (0.01 + self.dice.random()))

    def __call__(self, *_):
        actions = [self.raise_error, self.work, self.work_in_a_thread, self.sleep, self.fork]
        [action] = self.dice.choices(actions, [60, 30, 4, 4, 2])
        try:
            action()
        finally:
            if time.monotonic() < self.end:
                self.arm()

    def raise_error(self):
        if self.may_raise:
            self.may_raise = False
            self.raised.append(self.dice.choice(ERRORS)(28, str(sys._getframe(2))))
            raise self.raised[-1]

    def work(self):
        self.new_tally().work(self.dice, self.dice.choices([1, 30, 20_000], [80, 20, 0.3])[0])

    def work_in_a_thread(self):
        thread = threading.Thread(target=self.work)
        thread.start()
        thread.join()

    def sleep(self):
        time.sleep(self.dice.choices([0.001, 1.1], [50, 1])[0])

    def fork(self):
        if self.is_child or len(self.children) == MOST_CHILDREN or self.trouble in ("full disk", "removal"):
            return
        if self.main.doing == "collective":
            return
        if child := os.fork():
            self.children.append(child)
        else:
            # The child goes back into whatever the handler interrupted.
            self.is_child, self.end = True, time.monotonic() + 0.05
            self.children, self.raised, self.caught = [], [], []
            self.tallies = [self.main]
            self.main.begun.clear(), self.main.done.clear()

    def keep_working(self, dice):
        tally = self.new_tally()
        while time.monotonic() < self.end:
            tally.work(dice, 50)

    def keep_logging(self, dice):
        """As a compile does. A record of ours inside one of these would break its checksum."""
        while time.monotonic() < self.end:
            text = "a line of a dump\n" * dice.choice([1, 400, 5000])
            metadata = {"name": "dump", "encoding": "string"}
            trace_structured("artifact", metadata.copy, payload_fn=text.strip, expect_trace_id=False)
            time.sleep(dice.random() / 50)

    def make_trouble(self, dice):
        time.sleep(dice.random() * SECONDS / 2)
        if self.trouble == "removal":
            shutil.rmtree("trace", ignore_errors=True)
        elif self.trouble == "full disk":
            limit_files(max((log.stat().st_size for log in Path("trace").glob("*.log")), default=0) + 500)
            time.sleep(dice.random() * SECONDS / 2)
            limit_files(resource.RLIM_INFINITY)


def multiplier(factor):
    graph = compile_fx_inner(make_fx(lambda x: (x * factor,))(ones), [ones])
    # At a first call PyTorch logs metrics or imports modules, and swallows exceptions meanwhile.
    with torch.profiler.record_function("first"):
        graph([ones])
    return graph


if __name__ == "__main__":
    warm_up(lambda: graphs.update({factor: multiplier(factor) for factor in (2, 3)}))
    for seed in sys.argv[1:]:
        run_in_fork(seed, lambda seed=seed: Job(int(seed)).run())
