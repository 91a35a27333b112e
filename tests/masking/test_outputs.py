"""No output of a real job holds its secrets."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import graphtrace
from graphtrace.masking import MASK, secrets_of
from graphtrace.model import Mark
from tests.report.models import dump, everything_in, trace_of, training_rank
from tests.support import SAMPLES, graphtrace_cli, job_environment, run_job

ENVIRONMENT = {
    "TORCH_HUB_TOKEN": "envT0ken-9f8e7d6c5b4a39281706abcdef",
    "TORCH_JOB_CONFIG": '{"password": "js0n-pw-17"}',
    "TORCH_JOB_ARGS": "--lr 0.1 --api-key fl4g-value",
    "TORCH_JOB_HEADER": "Authorization: Basic bWU6bWFkZS11cA==",
    "TORCH_JOB_ALERTS": "https://hooks.slack.com/services/T000/B000/h00kPathMadeUp",
    "TORCH_JOB_STORE": "redis://me:sl4sh/in-it@cache:6379",
}
IN_ENVIRONMENT = ["envT0ken", "js0n-pw", "fl4g-value", "bWU6bWFk", "h00kPath", "sl4sh"]
IN_GUARDS = ["madeUp0inSource", "correct horse", "9 staples", "envT0ken"]
IN_MARKS = ["madeUpT0kenInAMark", "m4rked-pw"]
IN_EVENTS = [*IN_MARKS, "sp4n-pw", "exc3ption-pw", "thr34d-pw"]
IN_REPORT = [*IN_ENVIRONMENT, *IN_GUARDS, *IN_MARKS, "0nlyKn0wn", "Pa55phrase", "l1teral"]
FRAGMENTS = [*IN_REPORT, *IN_EVENTS]
# Each command, and what it holds with --keep-secrets.
COMMANDS = {
    "render TRACE -o OUT/report.html": IN_REPORT,
    "render TRACE -o OUT/report.html --no-dumps": IN_MARKS,
    "check TRACE": IN_GUARDS,
    "check TRACE --json": IN_GUARDS,
    "diff OTHER TRACE -o OUT/diff.html": IN_GUARDS,
    "diff TRACE OTHER --json": [],
    "export TRACE -o OUT/perfetto.json": [*IN_EVENTS, "madeUp0inSource", "envT0ken"],
    "export TRACE -o OUT/records --format records": FRAGMENTS,
    "draw TRACE -o OUT": ["l1teral", "correct horse"],
    "draw TRACE -o OUT --format dot": ["l1teral", "correct horse"],
    "extract TRACE -o OUT --kernels": ["l1teral", "0nlyKn0wn", "Pa55phrase"],
    "order TRACE": ["inAFileName"],
    "order TRACE --json": ["inAFileName"],
    "export TRACE -o OUT/rows.csv": ["inAFileName"],
    "export TRACE -o OUT/rows.jsonl": ["inAFileName"],
    "order TRACE --events": IN_EVENTS,
    "order TRACE --events --json": IN_EVENTS,
    "export TRACE -o OUT/rows.csv --events": IN_EVENTS,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("secrets")
    script = home / "sk-inAFileName0123456789.py"
    script.write_bytes(Path(__file__).with_name("job_with_secrets.py").read_bytes())
    run_job(script, job_environment(home / "trace", **ENVIRONMENT), check=False)
    return home / "trace"


def all_output(command, trace, out, *options):
    places = {"TRACE": trace, "OTHER": SAMPLES / "one_process"}
    result = graphtrace_cli(*(places.get(word, word.replace("OUT", str(out))) for word in command.split()), *options)
    assert result.returncode in (0, 1) and "Traceback" not in result.stderr, result.stderr
    return result.stdout + result.stderr + "".join(everything_in(file) for file in out.rglob("*") if file.is_file())


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_masks_secrets_unless_asked_to_keep_them(folder, tmp_path, command):
    masked = all_output(command, folder, tmp_path / "masked")
    assert [fragment for fragment in [*FRAGMENTS, "inAFileName"] if fragment in masked] == []
    kept = all_output(command, folder, tmp_path / "kept", "--keep-secrets")
    assert [fragment for fragment in COMMANDS[command] if fragment not in kept] == []


def test_the_notebook_is_masked_and_the_model_is_not(folder):
    trace = graphtrace.load_trace(folder)
    assert [fragment for fragment in FRAGMENTS if fragment in trace._repr_html_()] == []
    assert "m4rked-pw" in trace.ranks[0].marks[1].label
    assert "madeUp0inSource" in str(graphtrace.diagnose(trace).to_json())


def test_a_stack_is_masked_and_stays_readable(folder, tmp_path):
    text = all_output("export TRACE -o OUT/perfetto.json", folder, tmp_path)
    assert f"upload --api-key {MASK}" in text and f"retry with {MASK}, {MASK} and {MASK}" in text


def test_code_and_ordinary_text_stay(folder, tmp_path):
    text = all_output("render TRACE -o OUT/report.html", folder, tmp_path)
    assert 'attn(KEY=keys.cos(), pad_token="<pad>") * len({"auth_token": "<masked>"})' in text
    assert "saw 4096 tokens" in text and f"connect password={MASK} retries=3" in text


def test_a_changed_file_says_so_and_scripts_still_run(folder, tmp_path):
    for name, options in (("masked", ()), ("kept", ("--keep-secrets",))):
        all_output("extract TRACE -o OUT --filter attend", folder, tmp_path / name, *options)
    files = {file.relative_to(tmp_path / "masked"): file.read_text() for file in (tmp_path / "masked").rglob("*.*")}
    for name, text in files.items():
        if name.name.endswith(".masked.json"):
            assert json.loads(text) and MASK in text
        else:
            is_changed = text != (tmp_path / "kept" / name).read_text()
            assert text.startswith("# graphtrace replaced secrets") == is_changed
    assert "# graphtrace removed the lines" in next(text for name, text in files.items() if name.stem == "runnable")
    script = next((tmp_path / "masked").glob("*.py"))
    subprocess.run([sys.executable, script, "--fusers", "eager"], env=job_environment(), check=True)

    assert "--keep-secrets keeps them" in all_output("draw TRACE -o OUT", folder, tmp_path / "pictures")
    all_output("export TRACE -o OUT/records --format records", folder, tmp_path)
    for line in (tmp_path / "records").read_text().splitlines():
        assert json.loads(line).get("masked", False) == (MASK in line)


def test_a_secret_of_one_rank_is_masked_on_another_but_never_in_code():
    first, second = training_rank(0), training_rank(1)
    script = "os.environ['TORCH_PASSWORD'] = 'forward'\nos.environ['TORCH_TOKEN'] = 'swordfish'\ndef forward(x): ..."
    first.dumps["runnable"] = dump("runnable", script)
    second.marks = [Mark("tried swordfish before forward", 0, 0)]
    secrets = secrets_of(trace_of(first, second))
    assert secrets.mask_text(second.marks[0].label) == f"tried {MASK} before forward"
    assert secrets.mask_text(script).count(f"= '{MASK}'") == 2 and "def forward(x)" in secrets.mask_text(script)


def test_a_secret_that_spans_the_pieces_of_a_long_line(tmp_path):
    rank = training_rank()
    rank.dumps["config"] = dump("config", json.dumps({"pad": "x" * 900, "password": "one, tw0, thr33"}), "json")
    graphtrace.render(trace_of(rank), tmp_path / "report.html", pictures=False)
    assert "thr33" not in everything_in(tmp_path / "report.html")
