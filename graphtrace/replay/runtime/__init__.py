"""The code that runs a graph under torch. graphtrace never imports it: it copies the text.

`worker` is the benchmark's child process. The other modules are joined into every standalone script, so they share
one namespace and import only torch, the standard library and each other.
"""
