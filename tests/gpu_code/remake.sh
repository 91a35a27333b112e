#!/usr/bin/env bash
# Makes triton.log.xz anew from job.py. It needs no GPU.
# A log holds paths and TORCH* variables, so this works in a temporary folder with an environment of its own.
# PYTHON should be a system interpreter, since the standard library's paths appear in stacks.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=/tmp/graphtrace-gpu-code

mkdir -p "$work" && cd "$work"
[ -d venv ] || "${PYTHON:-/usr/bin/python3}" -m venv venv
venv/bin/pip install --quiet torch==2.13.0 triton==3.7.1 numpy
venv/bin/pip install --quiet --force-reinstall --no-deps "$here/../.."
cp "$here/job.py" .
rm -rf trace cache
env -i PATH=/usr/bin:/bin HOME="$work" USER=user OMP_NUM_THREADS=1 GRAPHTRACE_SKIP=stacks,gc \
    TORCHINDUCTOR_CACHE_DIR="$work/cache" TORCHINDUCTOR_COMPILE_THREADS=1 TORCH_TRACE="$work/trace" venv/bin/python job.py
xz -9e --stdout trace/*.log >"$here/triton.log.xz"
