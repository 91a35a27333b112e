import json

from hypothesis import given
from hypothesis import strategies as st

import graphtrace
from graphtrace.analyze.graphs.guards import Guard, guards_in, parse_guards
from graphtrace.analyze.graphs.source_lines import known_source
from graphtrace.model import Frame
from tests.report.models import dump, training_rank
from tests.support import SAMPLES

TREE = """
TREE_GUARD_MANAGER:
+- RootGuardManager
| +- GLOBAL_STATE: ___check_global_state()
| +- GuardManager: source=L['x'], accessed_by=FrameLocalsGuardAccessor(key='x', framelocals_idx=0)
| | +- TENSOR_MATCH: check_tensor(L['x'], Tensor, DispatchKeySet(CUDA, BackendSelect), torch.float16, device=1, \
requires_grad=True, size=[None, 16], stride=[16, 1])  # y = f(x)  # a comment  # ome/me/train.py:12 in forward
| | +- NO_TENSOR_ALIASING
| | +- TYPE_MATCH: ___check_type_id(L['self']._modules['fc'], 94), type=<class 'Linear'>  \
# m.py:3 in f (HINT: type Linear)
+- LAMBDA_GUARD: 2 <= L['x'].size()[0]  # y = f(x)  # ome/me/train.py:12 in forward (user code shown is first use)
"""


def test_the_guard_tree():
    assert parse_guards(TREE) == [
        Guard("GLOBAL_STATE", "___check_global_state()", None),
        Guard(
            "TENSOR_MATCH",
            "x is float16[*, 16] on cuda:1, stride [16, 1], requires grad",
            Frame("ome/me/train.py", 12, "forward", "y = f(x)  # a comment"),
        ),
        Guard("TYPE_MATCH", "type(self.fc) is Linear", Frame("m.py", 3, "f")),
        Guard("LAMBDA_GUARD", "2 <= x.size()[0]", Frame("ome/me/train.py", 12, "forward", "y = f(x)")),
    ]


def test_the_old_json_form():
    entries = [
        {"code": "L['n'] == 3", "stack": None, "user_stack": [{"line": 7, "name": "f", "filename": 0}]},
        {"code": "___check_obj_id(G['g'], 1403)", "user_stack": None},
    ]
    assert parse_guards(json.dumps(entries)) == [
        Guard("", "n == 3", Frame("", 7, "f")),
        Guard("", "g is the same object", None),
    ]
    assert len(guards_in({"guards": dump("guards", "[]"), "guards#2": dump("guards", TREE)})) == 4


@given(st.integers(0, len(TREE)), st.text(" #:[]|+-\n(1", max_size=6))
def test_damage_spoils_at_most_the_guards_that_it_touches(at, junk):
    damaged = parse_guards(TREE[:at] + junk + TREE[at:]) if TREE[:at].strip() else parse_guards(TREE)
    assert sum(guard in damaged for guard in parse_guards(TREE)) >= 3


def test_a_real_traces_lines_are_marked():
    source = known_source(graphtrace.load_trace(SAMPLES / "one_process").ranks.values())[0]
    assert source.name.endswith("after.py")
    (broken,) = [line for line in source.lines.values() if "isnan" in (line.code or "")]
    assert {"graph-break", "resume", "ops"} <= {mark.kind for mark in broken.marks}
    assert "guards" in {mark.kind for line in source.lines.values() for mark in line.marks}


def test_guards_find_their_file_and_ranks_share_their_marks(tmp_path):
    on_disk = tmp_path / "model.py"
    on_disk.write_text("never read\n")
    ranks = [training_rank(0), training_rank(1)]
    for rank in ranks:
        rank.compiles[0].dumps["guards"] = dump("guards", TREE)
        rank.compiles[1].filename, rank.compiles[1].line = str(on_disk), 1
        rank.dumps["dump_file"] = dump("dump_file", "def forward():\n    pass", filename="<eval_with_key>.3")
    files = {file.name: file for file in known_source(ranks)}
    line = files["/home/me/train.py"].lines[12]
    assert line.code == "y = f(x)  # a comment"
    assert [(mark.kind, mark.text, mark.rank) for mark in line.marks] == [("guards", "2", 0)]
    assert files[str(on_disk)].lines[1].code is None
    assert files["<eval_with_key>.3"].lines[2].code == "    pass"
