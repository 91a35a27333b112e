"""Compile, compare and time."""

import argparse
import functools
import importlib
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.benchmark import Measurement, TaskSpec, Timer

from graphtrace.replay.runtime.compare import Reference, find_reference
from graphtrace.replay.runtime.fusers import (
    FUSER_SETTINGS,
    Recorded,
    Runner,
    compiled_runner,
    eager_runner,
    fake_groups,
    tf32_allowed,
)

BLOCK_SECONDS = 0.005
FEWEST_ROUNDS, MOST_ROUNDS, ENOUGH_SECONDS = 5, 25, 3


def measure(recorded: Recorded, device_name: str, fusers: list[str], announce: Callable[[str], Any]) -> dict[str, Any]:
    """`announce` is told each stage. A fuser that fails is left out, with its exception under "errors"."""
    device = torch.empty(0, device=device_name).device
    if device.type != "cpu":
        # The timer waits for the current device only.
        torch.get_device_module(device).set_device(device)
    verdicts, errors = {}, {}
    with torch.no_grad(), fake_groups(recorded.groups), tf32_allowed(recorded.tf32):
        announce("running eager")
        eager = eager_runner(recorded, device)
        reference = find_reference(eager, recorded.inputs(**recorded.sizes), device, recorded.undefined)
        runners = {"eager": eager} if "eager" in fusers else {}
        for fuser in [name for name in fusers if name != "eager"]:
            try:
                announce(f"compiling {fuser}")
                runner = compiled_runner(recorded, device, fuser)
                announce(f"running {fuser}")
                verdict = reference.judge(runner)
                verdicts[fuser] = (None, recorded.incomparable) if recorded.incomparable else verdict
                runners[fuser] = runner
            except Exception as error:
                errors[fuser] = error
                reference.arguments.restore(list(reference.arguments.storages))
        announce("timing")
        measured = choose_timing(recorded, device)(runners, reference)
    return {
        "times_ms": {fuser: result.median * 1e3 for fuser, result in measured.items()},
        "spread": {fuser: result.iqr / result.median for fuser, result in measured.items()},
        "verdicts": verdicts,
        "errors": errors,
        "plain": reference.arguments.style.plain,
    }


def choose_timing(recorded: Recorded, device: torch.device) -> Callable[[dict[str, Runner], Reference], dict[str, Any]]:
    """Launching a kernel can take longer than running it. For a whole graph, that is a part of what it costs."""
    return time_on_the_gpu if recorded.is_kernel and device.type == "cuda" else time_in_turns


def time_on_the_gpu(runners: dict[str, Runner], reference: Reference) -> dict[str, Any]:
    """As Inductor times the kernels that it tunes: between two CUDA events, with the L2 cache flushed."""
    from torch._inductor.runtime.benchmarking import benchmarker

    arguments = reference.arguments
    changed, indices = changed_inputs(reference)

    def call(runner: Runner) -> None:
        runner(list(arguments.values))
        arguments.restore(indices)

    seconds: dict[str, list[float]] = {fuser: [] for fuser in runners}
    for turn in range(FEWEST_ROUNDS):
        for fuser in reversed(runners) if turn % 2 else runners:
            arguments.restore(changed)
            seconds[fuser].append(benchmarker.benchmark_gpu(functools.partial(call, runners[fuser])) / 1e3)
    return {fuser: Measurement(1, times, TaskSpec("", "")) for fuser, times in seconds.items()}


def time_in_turns(runners: dict[str, Runner], reference: Reference) -> dict[str, Any]:
    """Short blocks of each fuser in turn, so that a change in the machine's load hits all alike."""
    timers = {fuser: make_timer(runner, reference) for fuser, runner in runners.items()}
    calls = dict.fromkeys(timers, 1)
    for fuser in [*timers, *timers]:
        calls[fuser] = max(1, int(BLOCK_SECONDS / timers[fuser].timeit(calls[fuser]).median))
    blocks: dict[str, list[Any]] = {fuser: [] for fuser in timers}
    deadline = time.monotonic() + ENOUGH_SECONDS
    for turn in range(MOST_ROUNDS):
        if turn >= FEWEST_ROUNDS and time.monotonic() > deadline:
            break
        for fuser in reversed(timers) if turn % 2 else timers:
            blocks[fuser].append(timers[fuser].timeit(calls[fuser]))
    return {fuser: Measurement.merge(results)[0] for fuser, results in blocks.items()}


def changed_inputs(reference: Reference) -> tuple[list[int], list[int]]:
    """All are put back before each block; the indices among them, which would leave their range, after each call."""
    arguments = reference.arguments
    changed = [position for position in arguments.storages if f"input {position}" in reference.expected]
    return changed, [position for position in changed if arguments.specs[position].values in ("index", "distinct")]


def make_timer(runner: Runner, reference: Reference) -> Any:
    arguments = reference.arguments
    changed, indices = changed_inputs(reference)
    return Timer(
        "run(list(arguments.values))" + ("; arguments.restore(indices)" if indices else ""),
        setup="arguments.restore(changed)",
        globals={"run": runner, "arguments": arguments, "changed": changed, "indices": indices},
        num_threads=torch.get_num_threads(),
    )


def main(recorded: Recorded) -> None:
    parser = argparse.ArgumentParser(description="Run a recorded graph, compare each fuser with eager, and time it.")
    parser.add_argument("--device", default=recorded.device)
    parser.add_argument("--fusers", default="eager,inductor", help=f"any of {', '.join(FUSER_SETTINGS)}")
    parser.add_argument("--import", dest="modules", metavar="MODULE", action="append", default=[], help="custom ops")
    options = parser.parse_args()
    fusers = options.fusers.split(",")
    if not set(fusers) <= set(FUSER_SETTINGS):
        parser.error(f"choose --fusers from {', '.join(FUSER_SETTINGS)}")
    if options.device != "cpu" and not torch.get_device_module(torch.device(options.device)).is_available():
        parser.error(f"this machine has no {options.device} device; try --device cpu")
    for module in options.modules:
        importlib.import_module(module)
    result = measure(recorded, options.device, fusers, lambda stage: None)
    for fuser, milliseconds in result["times_ms"].items():
        matches, reason = result["verdicts"].get(fuser, ("baseline", ""))
        verdict = {True: "matches eager", False: "MISMATCH: ", None: "not compared: "}.get(matches, matches)
        print(f"{fuser:<13}{milliseconds:10.4f} ms ±{result['spread'][fuser]:<4.0%} {verdict}{reason}")
    if "eager" in result["times_ms"]:
        print("eager is the decomposed graph, run op by op, and not the model without torch.compile.")
    if recorded.groups:
        print("The process groups are fake: no communication was timed.")
    for error in result["errors"].values():
        raise error
    raise SystemExit(int(any(matches is False for matches, _ in result["verdicts"].values())))
