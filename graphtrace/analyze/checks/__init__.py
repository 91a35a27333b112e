"""One module or folder for each kind of finding, named after it. docs/analysis.md says how to add one."""

from collections.abc import Callable

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Results
from graphtrace.analyze.checks import (
    cache_mismatch,
    cache_miss,
    compile_failure,
    compile_mismatch,
    cudagraph_capture,
    cudagraph_skip,
    divergence,
    estimate_mismatch,
    export_problem,
    graph_break,
    graph_mismatch,
    internal_graph_break,
    job_end,
    never_ran,
    nothing_compiled,
    raised,
    ran_eagerly,
    recompile,
    recompute_mismatch,
    shared_frame,
    slow_compile,
    slow_guards,
    slow_step,
    slowdown,
    straggler,
    unfinished_compile,
    unwaited_collective,
)
from graphtrace.analyze.checks.collective_mismatch import as_compiled, as_issued, as_recorded, dynamic_sizes

Check = Callable[[Analysis], Results]

# Among findings of one severity, and errors of one step, this is the order.
CHECKS: tuple[Check, ...] = (
    compile_failure.check,
    recompute_mismatch.check,
    raised.check,
    dynamic_sizes.check,
    job_end.check,
    divergence.check,
    as_recorded.check,
    as_issued.check,
    nothing_compiled.check,
    unfinished_compile.check,
    graph_mismatch.check,
    as_compiled.check,
    unwaited_collective.check,
    straggler.check,
    shared_frame.check,
    recompile.check,
    graph_break.check,
    ran_eagerly.check,
    internal_graph_break.check,
    cudagraph_skip.check,
    export_problem.check,
    slowdown.check,
    slow_guards.check,
    slow_compile.check,
    cache_miss.check,
    slow_step.check,
    compile_mismatch.check,
    cudagraph_capture.check,
    never_ran.check,
    estimate_mismatch.check,
    cache_mismatch.check,
)
