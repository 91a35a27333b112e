"""One module for each source of events. docs/architecture.md tells how to add one."""
