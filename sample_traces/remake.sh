#!/usr/bin/env bash
# Records samples anew, in /tmp/graphtrace-samples/new: sample_traces/remake.sh [NAME...]
# Logs hold paths and TORCH* variables, so this works in a temporary folder with an environment of its own.
# PYTHON should be a system interpreter, since the standard library's paths appear in stacks.
set -euo pipefail
samples=$(cd "$(dirname "$0")" && pwd)
repo=$(dirname "$samples")
work=/tmp/graphtrace-samples

mkdir -p "$work" && cd "$work"
[ -d venv ] || "${PYTHON:-/usr/bin/python3}" -m venv venv
venv/bin/pip install --quiet torch==2.13.0 "$repo"
venv/bin/pip install --quiet --force-reinstall --no-deps "$repo"
cp "$repo"/tests/jobs/*.py "$repo"/examples/*.py .

clean_env=(env -i PATH=/usr/bin:/bin HOME="$work" USER=user GLOO_SOCKET_IFNAME=lo OMP_NUM_THREADS=1
    TORCHINDUCTOR_CACHE_DIR="$work/cache" TORCHINDUCTOR_COMPILE_THREADS=1 TORCH_TRACE="$work/trace")
torchrun=(venv/bin/torchrun --master-addr 127.0.0.1 --nproc-per-node)

run() { rm -rf trace && "${clean_env[@]}" "$@"; }

run_until_stuck() { # SCRIPT LAST_STEP
    rm -rf trace
    "${clean_env[@]}" "${torchrun[@]}" 3 "$1" >output 2>&1 &
    until [ "$(grep -o "finished step $2" output | wc -l)" = 3 ]; do kill -0 $! && sleep 1; done
    sleep 20
    kill -KILL $! $(pgrep -P $!)
}

for name in ${@:-one_process two_ranks hang straggler recompiles example stuck_loader}; do
    rm -rf cache/fxgraph cache/aotautograd
    case $name in
    one_process) run venv/bin/python after.py && run venv/bin/python after.py ;;
    two_ranks) run "${torchrun[@]}" 2 skipped_graph.py ;;
    hang) run_until_stuck hang.py 4 && xz trace/* ;;
    stuck_loader) run_until_stuck stuck_loader.py 6 && xz trace/* ;;
    straggler) run "${torchrun[@]}" 2 straggler.py && xz trace/* ;;
    recompiles) run venv/bin/python recompile_storm.py && xz trace/* ;;
    example) run venv/bin/python train.py && xz trace/* ;;
    *) echo "no sample is called $name" >&2 && exit 2 ;;
    esac
    rm -rf "new/$name" && mkdir -p "new/$name"
    install -m 644 trace/* "new/$name"
done
