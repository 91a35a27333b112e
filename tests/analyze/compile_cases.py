"""Made-up runs for the findings on what was compiled."""

import graphtrace
from graphtrace.model import CompileEvent, CompileId
from tests.analyze.made_up import compiled, loop, made_up
from tests.analyze.scripted import scripted

TRAINING_STEP = "T f>+99 f< O"


def eager_evaluations(script):
    trace = scripted(script)
    trace.ranks[0].probes |= {"backends"}
    return [finding for finding in graphtrace.diagnose(trace).findings if finding.kind == "ran-eagerly"]


def evaluation_of(ms_a_batch, steps=4, step=TRAINING_STEP):
    return eager_evaluations(loop(step, steps) + loop(f"V +{ms_a_batch}", 4) + "V!" + loop(step, steps))


def evaluation_is_a_warning(ms_a_batch, step_ms):
    return evaluation_of(ms_a_batch, step=f"{TRAINING_STEP} +{step_ms}")[0].severity == "warning"


def fix_for_a_dynamic_graph_of(ms):
    """Where the first graph took 10 ms."""
    resized = CompileEvent("recompile", "tensor 'x' size mismatch at index 0. expected 4, actual 3", "")
    trace = compiled(made_up(loop("f+9", 9) + loop(f"f#s0+{ms - 1}", 9)), lambda graph, number: number and resized)
    trace.ranks[0].compiles[1].compile_id = CompileId(0, 1)
    return next(finding.fix for finding in graphtrace.diagnose(trace).findings if finding.kind == "recompile")
