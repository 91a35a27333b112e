"""The package as users get it: from a wheel or a git URL, outside the checkout."""

import site
import subprocess
import sys
from pathlib import Path

import lz4.frame
import pytest

from graphtrace.read.files.unpack import zstd
from tests.report.models import everything_in
from tests.support import JOBS, ROOT, SAMPLES, job_environment

UV = Path(sys.executable).with_name("uv")
COUNT = (
    "import graphtrace, sys; print(len(graphtrace.load_trace(sys.argv[1]).ranks[0].executions), graphtrace.__file__)"
)
VIEWING_COMMANDS = [
    "render",
    "render --ranks 1-0",
    "check --json",
    "order",
    "order --json",
    "diff -o diff.html log",
    "draw -o out",
    "extract -o out --kernels",
    "bench --list --kernels",
    *(f"export -o /dev/stdout --format {form}" for form in ("perfetto", "csv", "jsonl", "records")),
]
# They appear only on a terminal, and only when work is slow.
PROGRESS_BARS = """
import sys, time
from graphtrace.cli import loading
from graphtrace.report.bench_progress import progress
sys.stderr.isatty = lambda: True
with progress(["row"]) as on_stage:
    on_stage(0, "compiling")
with loading._progress_bar() as on_progress:
    time.sleep(0.6)
    on_progress(1, 2)
"""


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(source, folder, *options):
    run(UV, "venv", "--python", sys.executable, folder / "venv")
    run(UV, "pip", "install", "--python", folder / "venv/bin/python", source, *options)
    return folder / "venv/bin"


def view(bin, trace, folder):
    run(bin / "graphtrace", "render", trace, "-o", "report.html", cwd=folder)
    assert "<canvas" in (page := (folder / "report.html").read_text(encoding="utf-8")) or '"canvas"' in page
    count, home = run(bin / "python", "-c", COUNT, trace, cwd=folder).split()
    assert Path(home).is_relative_to(folder) and Path(home).with_name("py.typed").exists()
    return int(count)


def record(bin, folder):
    # A path line lends torch to the new environment without running the editable install's own .pth file.
    (next(folder.glob("venv/lib/*/site-packages")) / "torch.pth").write_text(site.getsitepackages()[0])
    run(bin / "python", JOBS / "before.py", env=job_environment(folder / "trace"), cwd=folder)
    return folder / "trace"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(UV, "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def test_a_wheel_views_without_torch_and_records_with_it(wheel, tmp_path):
    bin = install(f"{wheel}[pictures]", tmp_path)
    assert subprocess.run([bin / "python", "-c", "import torch"], capture_output=True).returncode == 1
    assert view(bin, SAMPLES / "one_process", tmp_path) == 36
    assert run(bin / "graphtrace", "draw", SAMPLES / "one_process", "-o", tmp_path, env={"PATH": ""}).count(".svg") > 1
    assert view(bin, record(bin, tmp_path), tmp_path) == 24


def test_without_graphviz_only_the_pictures_are_missing(wheel, tmp_path):
    bin = install(wheel, tmp_path)
    drawn, rendered = (
        subprocess.run(
            [bin / "graphtrace", command, SAMPLES / "one_process", "-o", tmp_path / command],
            env={"PATH": ""},
            capture_output=True,
            text=True,
        )
        for command in ("draw", "render")
    )
    assert (drawn.returncode, drawn.stderr.count("\n"), rendered.returncode) == (2, 1, 0)
    report = everything_in(tmp_path / "render")
    for text in (drawn.stderr, rendered.stderr, report):
        assert "Graphviz is not installed; to get pictures, run `pip install" in text
    assert '"remarks":' in report  # of a kernel table


@pytest.mark.parametrize("platform", ["x86_64-manylinux2014", "aarch64-manylinux2014"])
def test_an_old_glibc_needs_no_compiler(platform):
    options = "--python-version", "3.10", "--python-platform", platform, "--only-binary", ":all:"
    assert "numpy==" in run(UV, "pip", "compile", ROOT / "pyproject.toml", *options)


def test_the_lowest_versions_that_are_allowed_work(wheel, tmp_path):
    options = "--python", sys.executable, "--resolution", "lowest-direct", "--only-binary", ":all:"
    lowest = run(UV, "pip", "compile", ROOT / "pyproject.toml", "--extra", "pictures", *options)
    assert "click==7.0" in lowest
    (tmp_path / "lowest.txt").write_text(lowest)
    bin = install(wheel, tmp_path, "--requirement", tmp_path / "lowest.txt")

    def agrees(*args):
        """With this environment, which has the newest versions."""
        homes = bin, UV.parent
        low, new = (subprocess.run([home / "graphtrace", *args], capture_output=True, cwd=tmp_path) for home in homes)
        assert b"Traceback" not in low.stderr, low.stderr.decode()
        return (low.returncode, low.stdout) == (new.returncode, new.stdout)

    log = next((SAMPLES / "one_process").iterdir()).read_bytes()
    (tmp_path / "log").write_bytes(lz4.frame.compress(zstd().compress(log)))
    assert view(bin, tmp_path / "log", tmp_path) == 36
    for sample in filter(Path.is_dir, SAMPLES.iterdir()):
        assert agrees("check", sample) and agrees("render", sample, "--no-pictures")
    for command in VIEWING_COMMANDS:
        assert agrees(*command.split(), SAMPLES / "hang"), command
    assert agrees() and agrees("--version")
    run(bin / "python", "-c", PROGRESS_BARS)
    assert view(bin, record(bin, tmp_path), tmp_path) == 24


def test_a_git_url(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    assert view(install(f"git+{ROOT.as_uri()}", tmp_path), SAMPLES / "one_process", tmp_path) == 36
