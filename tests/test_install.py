"""The package as users get it: from a wheel or a git URL, outside the checkout."""

import site
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import JOBS, ROOT, SAMPLES, job_environment

UV = Path(sys.executable).with_name("uv")
COUNT = (
    "import graphtrace, sys; print(len(graphtrace.load_trace(sys.argv[1]).ranks[0].executions), graphtrace.__file__)"
)


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(source, folder):
    run(UV, "venv", "--python", sys.executable, folder / "venv")
    run(UV, "pip", "install", "--python", folder / "venv/bin/python", source)
    return folder / "venv/bin"


def view(bin, trace, folder):
    run(bin / "graphtrace", "render", trace, "-o", "report.html", cwd=folder)
    assert "<canvas" in (page := (folder / "report.html").read_text(encoding="utf-8")) or '"canvas"' in page
    count, home = run(bin / "python", "-c", COUNT, trace, cwd=folder).split()
    assert Path(home).is_relative_to(folder) and Path(home).with_name("py.typed").exists()
    return int(count)


def test_a_wheel_views_without_torch_and_records_with_it(tmp_path):
    run(UV, "build", "--wheel", "--out-dir", tmp_path, ROOT)
    bin = install(next(tmp_path.glob("*.whl")), tmp_path)
    assert subprocess.run([bin / "python", "-c", "import torch"], capture_output=True).returncode == 1
    assert view(bin, SAMPLES / "one_process", tmp_path) == 36

    # A path line lends torch to the new environment without running the editable install's own .pth file.
    (next(tmp_path.glob("venv/lib/*/site-packages")) / "torch.pth").write_text(site.getsitepackages()[0])
    run(bin / "python", JOBS / "before.py", env=job_environment(tmp_path / "trace"), cwd=tmp_path)
    assert view(bin, tmp_path / "trace", tmp_path) == 24


def test_a_git_url(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    assert view(install(f"git+{ROOT.as_uri()}", tmp_path), SAMPLES / "one_process", tmp_path) == 36
