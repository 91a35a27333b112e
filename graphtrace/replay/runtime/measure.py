"""Compile, compare and time."""

import argparse
import importlib
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.benchmark import Measurement, Timer

from graphtrace.replay.runtime.compare import Reference, find_reference
from graphtrace.replay.runtime.fusers import (
    FUSER_SETTINGS,
    Recorded,
    Runner,
    compiled_runner,
    eager_runner,
    fake_groups,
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
    with torch.no_grad(), fake_groups(recorded.groups):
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
        measured = time_in_turns(runners, reference)
    return {
        "times_ms": {fuser: result.median * 1e3 for fuser, result in measured.items()},
        "spread": {fuser: result.iqr / result.median for fuser, result in measured.items()},
        "verdicts": verdicts,
        "errors": errors,
        "plain": reference.arguments.style.plain,
    }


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


def make_timer(runner: Runner, reference: Reference) -> Any:
    """Changed inputs are put back before each block; indices, which would leave their range, after each call."""
    arguments = reference.arguments
    changed = [position for position in arguments.storages if f"input {position}" in reference.expected]
    indices = [position for position in changed if arguments.specs[position].values in ("index", "distinct")]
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
    if recorded.groups:
        print("The process groups are fake: no communication was timed.")
    for error in result["errors"].values():
        raise error
    raise SystemExit(int(any(matches is False for matches, _ in result["verdicts"].values())))
