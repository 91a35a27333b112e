"""The data that a report holds for its script, described once.

mypy checks the code that makes it. `make page` turns these types into templates/report/core/payload.d.ts, against
which tsc checks the code that reads it. Times are in nanoseconds, and moments count from the start of the run.
"""
