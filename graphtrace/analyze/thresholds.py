"""Every number on which a verdict turns, with its unit and its reason.

tests/analyze/test_thresholds.py has a case on either side of each. Limits on work and on the length of a list, and
the weights with which a search ranks its candidates, stand beside the code that uses them.
"""

_MS = 10**6
_SECOND = 10**9

# Steps and programs

# Times the fetches and graphs before it. A lone optimizer step with more after it only warmed up for inference.
WARM_UP_UPDATE_RATIO = 4
# Share of the executions. A loader that is in use during fewer of them does not pace the job.
FED_BY_LOADER_SHARE = 0.5
# Calls. So many repeats of a step's opening are extra layers of the next step; more are a loop, such as an evaluation.
MOST_EXTRA_CALLS = 3
# Share of either order's executions. Ranks that spend less in functions that both have run different programs.
SAME_PROGRAM_SHARE = 0.5
# Share of the median length. A shorter record would cut the others' comparison short, so they are not held to it.
SHORT_RECORD_SHARE = 0.5
# Share of a rank's steps. A rank that keeps to a usual step of its own more often than this runs another program.
OWN_PROGRAM_SHARE = 0.6
# Steps. Any two are some interval apart, so it takes three to show a schedule.
FEWEST_SCHEDULED_STEPS = 3
# Share of the passes. Pipeline stages wait for each other in every pass; this leaves room for a few noisy ones.
STAGES_TAKE_TURNS_SHARE = 0.8

# How the job ended

# Nanoseconds. The recorder shows life about once a second, so a shorter silence proves nothing.
HANG_LEAST_NS = 1500 * _MS
# Times the median step. Ordinary jitter stays well below it.
HANG_MEDIAN_STEPS = 3
# Times the slowest step without a compile. A pause that the job has come back from before is no hang.
HANG_SLOWEST_STEPS = 1.5
# Nanoseconds. Until a step has ended there is no pace to go by: two missed signs of life.
HANG_WITHOUT_STEPS_NS = 2 * _SECOND
# Nanoseconds. Large models compile, and load their weights, for many minutes.
HANG_IN_COMPILE_OR_START_NS = 1800 * _SECOND
# Nanoseconds. A job that still runs may yet come back from code of its own that records nothing, such as an upload.
HANG_WHILE_RUNNING_NS = 15 * _SECOND
# Nanoseconds. The same where the pause looks meant: at a barrier, in saving, or at the start. Half of NCCL's timeout.
HANG_IN_A_MEANT_PAUSE_NS = 300 * _SECOND
# Nanoseconds. The same in a job that is over. Saving even a small model can take some seconds.
HANG_KILLED_IN_A_MEANT_PAUSE_NS = 5 * _SECOND
# Nanoseconds. A watcher's verdict may stop the job, so it also sits out a save that it cannot tell from other code.
WATCH_PATIENCE_NS = 120 * _SECOND
# Steps begun since a job's last compile, before a watcher says that none gave a graph.
WATCH_STEPS_WITHOUT_A_GRAPH = 10
# Nanoseconds. Clocks are lined up by the ends of collectives, which the recorder sees up to 0.1 s late.
CLOCK_ERROR_NS = 200 * _MS
# Nanoseconds. The last signs of life of ranks that are killed together lie up to a few of those signs apart.
SIMULTANEOUS_END_NS = 3 * _SECOND
# Nanoseconds. A compile that never ended is where the rank is, unless something else happened this long after it began.
OPEN_COMPILE_SLACK_NS = _SECOND
# Nanoseconds since the last sign of life on another host. It covers clock error and the delay of a shared file system.
RUNNING_ELSEWHERE_NS = 15 * _SECOND
# Nanoseconds since the last sign of life. After longer, a live process with that pid is probably another one.
RUNNING_HERE_NS = 120 * _SECOND

# Hosts that run ahead of a device

# Nanoseconds for each execution that is not known to have ended. A CUDA graph that takes so long is launched at once.
BACKLOG_OF_AN_EXECUTION_NS = 500 * _MS
# Nanoseconds. Even a few launches can hold seconds of work, and the watchdog notes their ends late.
BACKLOG_LEAST_NS = 12 * _SECOND
# Nanoseconds. The launch queue is bounded, and a job must stay well within NCCL's timeout. Half of that.
BACKLOG_MOST_NS = 300 * _SECOND

# Stragglers

# Nanoseconds. The scheduler of a busy host causes shorter delays.
LATE_LEAST_NS = 25 * _MS
# Share of a quick step. A smaller delay is within the spread between healthy ranks.
LATE_LEAST_SHARE = 0.15
# Quantile of the steps' durations. That of a quick step: low, so that a rank that is nearly always late still shows.
QUICK_STEP_QUANTILE = 0.05
# Steps. One or two late ones happen by chance.
FEWEST_LATE_STEPS = 3
# Steps. A longer run has more chances of bad luck, so it needs FEWEST_LATE_STEPS more for each factor of e beyond this.
SHORT_RUN_STEPS = 20
# Late steps that one step on time cancels. A rank that is late in every fifth step still counts; in every sixth, not.
ON_TIME_CREDIT = 0.2
# Share of the rank's large delays (their upper quartile). A smaller delay is noise, and must not move the first step.
NOISE_SHARE = 1 / 3
# Times the time lost by the next rank. Where every rank is late at times, one must stand out this far to be blamed.
WORST_STRAGGLER_RATIO = 4
# Share of the delay. A place that holds this much of it is where the time goes.
MAIN_PLACE_SHARE = 0.5
# Share of the steps since the first late one. From here on a rank is late "from step n", not "in some steps".
ALWAYS_LATE_SHARE = 0.8
# Times the usual change in a rank's own time from one step to the next. On a busy host, smaller delays come by chance.
LATE_JITTER_RATIO = 2
# Steps. A small delay counts only if it comes in nearly every one of so many: a scheduler can favour a rank for a few.
FEWEST_STEADY_STEPS = 6
# Nanoseconds. A delay that comes only at times, or only in a few steps, must be beyond what a busy host causes.
CLEARLY_LATE_NS = 100 * _MS
# Times that usual change, for such a delay.
CLEARLY_LATE_JITTER_RATIO = 4
# Times what a punctual rank takes for the same work. One that has to share its core takes twice as long.
SHARED_HOST_RATIO = 2.5
# Share of the run's steps' time. Every Python process collects garbage; below this it is not worth a change.
COLLECTOR_LEAST_SHARE = 0.1
# Pauses that others waited for. Each process makes a full collection or two soon after it has compiled.
FEWEST_COLLECTOR_PAUSES = 5
# Nanoseconds. A shorter wait for another rank's compile is not worth a look.
COMPILE_WAIT_LEAST_NS = _SECOND
# Times what the waiting rank spent compiling. Equal compiles differ by less, even on a busy host.
COMPILE_WAIT_RATIO = 2

# Slow steps

# Nanoseconds. A shorter pause is not worth a look, however quick the other steps are.
SLOW_STEP_LEAST_NS = 5 * _SECOND
# Times the median step. Logging and garbage collection make steps several times slower in healthy jobs.
SLOW_STEP_RATIO = 20

# Slowdowns

# Steps, before it and after. Fewer can be a warm-up, or a hiccup that the run's end cut short.
FEWEST_SLOWDOWN_STEPS = 6
# Times the earlier step. The pace of a healthy job wanders by less.
SLOWDOWN_RATIO = 1.25
# Standard errors of the rise, from the jitter between steps. Any step can be the border, so it takes more than three.
SLOWDOWN_ERRORS = 5
# Nanoseconds lost. A busy host can cost a short run of quick steps this much in any one place.
SLOWDOWN_LEAST_NS = 500 * _MS
# Nanoseconds lost, where another graph took over just then, which chance does not arrange.
TAKEOVER_LEAST_NS = 20 * _MS
# Nanoseconds lost, where a busier machine would look the same. Below this it is not worth a note.
PLAIN_SLOWDOWN_LEAST_NS = 10 * _SECOND
# Share of a step. Graphs and optimizer steps this long would have grown too, had the machine become busier.
STEADY_WORK_SHARE = 0.1
# Executions. A device queues about a thousand launches, so over twice as many the host has had to keep its pace.
LAUNCHES_THAT_SHOW_THE_PACE = 2048
# Batches. A loader's workers fetch two each ahead, and there are seldom more than eight for a rank.
MOST_PREFETCHED_BATCHES = 16

# Guards

# Guards of one compile. Fewer take less time than the rest of a call, from which they cannot be told.
FEWEST_SLOW_GUARDS = 200
# Nanoseconds. With warm caches, a tensor's guard takes about 300 and most others under 100.
ONE_GUARD_MOST_NS = 500
# Share of a step, for a note and for a warning. The figure is an upper bound, so a smaller one means little.
GUARDS_LEAST_SHARE = 0.2
GUARDS_COSTLY_SHARE = 0.4

# Start-up

# Nanoseconds in first compiles. So long a wait is worth a note, whatever its reason.
LONG_START_UP_NS = 120 * _SECOND
# Nanoseconds for one function. A cold start of a small graph takes less, but for building kernels.
SLOW_COMPILE_LEAST_NS = 15 * _SECOND
# Nanoseconds for one function with an unrolled loop. Even a cached start pays that much for tracing a long one.
UNROLLED_COMPILE_LEAST_NS = _SECOND
# Ops in Dynamo's graph. A transformer's layer has some 100.
LARGE_GRAPH_OPS = 300
# Turns. Fewer copies of a line are rather a helper that is called in several places.
FEWEST_UNROLLED_TURNS = 8
# Share of a function's compile time. In a plain compile, no phase before the kernels comes near it.
MAIN_PHASE_SHARE = 0.8

# Compiling

# Recompiles. One for model.eval() and one for no_grad() are the price of having an evaluation.
MOST_MODE_SWITCHES = 2
# Times the lowest estimate. Uneven batches alone move Inductor's estimates by a few percent.
ESTIMATE_RATIO = 1.1

# What was compiled

# Times the usual call of the first graph. Noise and somewhat larger inputs stay below it.
SLOWER_DYNAMIC_GRAPH_RATIO = 2
# Share of a forward call. A loop that spends less on a batch does not run the model on it.
EVALUATION_WORK_SHARE = 0.25
# Nanoseconds, and share of the run. An eager evaluation is often meant, and under either a compile would not pay.
EAGER_EVALUATION_LEAST_NS = 30 * _SECOND
EAGER_EVALUATION_SHARE = 0.1
