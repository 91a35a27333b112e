"""From a process's records to its compiles and graphs."""
