"""`graphtrace watch`: runs the checks again and again on a window of a running job."""
