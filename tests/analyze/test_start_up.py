"""`slow-compile` and `cache-miss`, on hand-built records."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphtrace
from graphtrace.analyze.graphs.cache_keys import Lookup, key_differences
from graphtrace.masking import secrets_of
from graphtrace.model import CompileEvent
from tests.analyze.made_up import compiled, dump_of, loop, made_up
from tests.analyze.slow_runs import looked_up, of_kind, started, unrolled

TENSOR = "TensorMetadata(dtype=torch.float32, shape=torch.Size([{}, 16]), stride=(16, 1), device=device(type='cuda', index={}), layout=torch.strided, is_sparse=False)"  # noqa: E501


def guard_at(line, code, function="f", source="x"):
    return f"| +- ID_MATCH: ___check_obj_id({source}, 1)  # {code}  # job/train.py:{line} in {function}\n"


@pytest.mark.parametrize(
    ("guards", "loop_words"),
    [
        (guard_at(2, "for name in names:") + guard_at(6, "for t in range(n):"), "the loop at train.py:6"),
        (guard_at(30, "while len(out) < n:", "caller"), "the loop at train.py:30"),
        (guard_at(30, "for a in b:", "caller") + guard_at(40, "for c in d:", "other"), "a loop"),
        (
            guard_at(30, "for a in b:", "caller") + guard_at(40, "for c in cells:", "other", "cells[99]"),
            "the loop at train.py:40",
        ),
        ("", "a loop"),
    ],
)
def test_which_loop_is_named(guards, loop_words):
    (finding,) = of_kind("slow-compile", started(5, unrolled(100), guards=guards))
    assert f"because {loop_words} is unrolled into a graph of 400 ops, with 100 copies of train.py:7" in finding.message


def test_layers_are_a_note_and_their_norms_do_not_count_as_turns():
    norm = (3, "x = norm(x)", ["pow", "mean"])
    layer = [norm, (10, "a = attend(x)", ["mm"] * 9), norm, (11, "x = mlp(a)", ["mm", "relu"]), (12, "x + a", ["add"])]
    inputs = [f"L_self_modules_{number}_parameters_weight_" for number in range(24)]
    (finding,) = of_kind("slow-compile", started(5, layer * 24 + [norm], inputs))
    assert finding.severity == "info" and "holds 24 copies of a layer" in finding.message
    assert "each layer" in finding.fix


def test_a_plain_cold_start_is_no_warning():
    assert of_kind("slow-compile", started(60)) == []
    (finding,) = of_kind("slow-compile", started(600, codegen=0.9, dynamo=0.1))
    assert (finding.severity, finding.fix) == ("info", None)
    assert finding.details == [
        "f (train.py:5): 10 min 0 s (9 min 0 s generating and building kernels, 1 min 0 s Dynamo)"
    ]


def test_a_loop_is_found_behind_a_first_function_that_took_longer():
    trace, first = started(5, unrolled(100)), started(20).ranks[0].compiles[0]
    first.function = "embed"
    trace.ranks[0].compiles.insert(0, first)
    (finding,) = of_kind("slow-compile", trace)
    assert (finding.functions, finding.spot.compile) == (["f"], 1) and "took 5 s of that, because" in finding.message


def test_a_loop_in_a_package_is_not_the_user_s_to_mend():
    trace = started(5, unrolled(100), guards=guard_at(6, "for t in range(n):"))
    dumps = trace.ranks[0].compiles[0].dumps
    dumps["dynamo_graph"] = dump_of("dynamo_graph", dumps["dynamo_graph"].text.replace("/job", "/site-packages/job"))
    assert [(finding.severity, finding.fix) for finding in of_kind("slow-compile", trace)] == [("info", None)]


def test_a_recompile_is_no_start_up():
    trace = started(600, unrolled(100))
    trace.ranks[0].compiles[0].events = [CompileEvent("recompile", "x == 1", "")]
    assert of_kind("slow-compile", trace) == []


def ranks(*lookups):
    return looked_up(compiled(made_up(*[loop("f", 3)] * len(lookups))), *lookups)


def key(size=8, device=0, **settings):
    boxed = f"BoxedDeviceIndex(value={device})"
    own = {"example_inputs[0]": TENSOR.format(size, device), "fx_kwargs[boxed_forward_device_index]": boxed}
    return own | {f"inductor_config[{name}]": value for name, value in ({"max_autotune": False} | settings).items()}


def test_local_ranks_differ_in_their_device_by_right():
    assert of_kind("cache-miss", ranks(("hit", key()), ("miss", key(device=1)))) == []


def test_ranks_that_all_start_cold_may_have_sizes_of_their_own():
    assert of_kind("cache-miss", ranks(("miss", key()), ("miss", key(size=7)))) == []


def test_the_rank_with_another_setting_is_named():
    lookups = [("miss", key(device=number, max_autotune=number == 0)) for number in range(4)]
    (finding,) = of_kind("cache-miss", ranks(*lookups))
    name = "inductor_config.max_autotune"
    assert (finding.ranks, finding.details) == ([0], [f"rank 0: {name} = True; ranks 1-3: {name} = False"])


def test_a_miss_beside_a_hit_is_explained():
    miss, mismatch = graphtrace.diagnose(ranks(("hit", key()), ("miss", key(size=7)))).findings
    assert (miss.ranks, mismatch.kind, mismatch.cause) == ([1], "cache-mismatch", miss)
    sides = [f"rank {n}: example_inputs[0] = (shape=torch.Size([{8 - n}, 16]))" for n in range(2)]
    assert miss.details == ["; ".join(sides)]


def test_an_entry_for_other_sizes():
    fields = {"cache_status_detailed": "guard_miss", "cache_status_guard_expr": "L['t0'] <= 4096"}
    (finding,) = of_kind("cache-miss", ranks(("miss", key(), fields)))
    assert finding.message.endswith("this guard failed: L['t0'] <= 4096.")
    assert "4096" not in finding.without_code().message


@pytest.mark.parametrize(
    ("reason", "count"),
    [("Unsupported call_function target my_op. \n Function module: m", 1), ("fakify_first_call enabled", 0)],
)
def test_a_bypass_of_the_autograd_cache(reason, count):
    trace = ranks(("hit", key()))
    record = json.dumps({"cache_bypass_reason": reason})
    trace.ranks[0].compiles[0].dumps["aotautograd_cache_bypass"] = dump_of("aotautograd_cache_bypass", record)
    assert [finding.message[-13:] for finding in of_kind("cache-miss", trace)] == ["target my_op."] * count


def missed(before, after):
    changes = graphtrace.diff(ranks(("miss", before)), ranks(("miss", after))).changes
    return [(change.removed, change.added) for change in changes]


def test_values_that_cannot_be_read_are_given_by_their_hash():
    (((was,), (now,)),) = missed({"torch_version": "\x10\ufffd", "new": 1}, {"torch_version": "\x07\ufffd"})
    assert was.startswith("torch_version with the hash ") and was != now


def test_of_a_graph_only_the_first_line_that_differs_is_shown():
    texts = ({"gm": f"def forward(x):\n    y = {op}(x);  x = None\n    return y"} for op in ("sin", "cos"))
    assert missed(*texts) == [(["gm = (… y = sin(x) …)"], ["gm = (… y = cos(x) …)"])]


@pytest.mark.parametrize(
    "setting",
    [
        lambda secret: {"remote_api_key": secret},
        lambda secret: {"remote": {"padding": "x " * 80, "password": secret, "port": 1}},
        lambda secret: {"remote": f"redis://me:{secret}@host/0"},
        lambda secret: {"flags": ["--pad", "x" * 60, "--password", secret]},
    ],
)
def test_a_secret_in_a_key_is_masked(setting):
    before, after = (key(**setting(secret)) for secret in ("Zq81Zq81Zq81Zq81", "Zq92Zq92Zq92Zq92"))
    trace = ranks(("hit", before), ("miss", after))
    outputs = [missed(before, after), graphtrace.diagnose(trace).to_json()]
    assert all("Zq" in str(output) for output in outputs) and "Zq" not in str(secrets_of(trace).mask_strings(outputs))


def test_equal_keys_show_that_the_cache_was_not_kept():
    before, after = ranks(("miss", key())), ranks(("miss", key()))
    assert graphtrace.diff(before, after).changes == []
    after.ranks[0].compiles[0].start_ns += 10**12
    assert "did not share a cache folder" in graphtrace.diff(before, after).changes[0].message


@pytest.mark.parametrize("setting", ["force_disable_caches = True", "fx_graph_cache = False"])
def test_a_cache_that_is_turned_off(setting):
    after = compiled(made_up(loop("f", 3)))
    name, _, value = setting.split()
    config = json.dumps({"force_disable_caches": False, "fx_graph_cache": True, name: value == "True"})
    after.ranks[0].compiles[0].dumps["metrics"] = dump_of("metrics", json.dumps({"inductor_config": config}))
    (change,) = graphtrace.diff(ranks(("hit", key())), after).changes
    assert change.message.endswith(f"did not use the cache, since {setting}.") and of_kind("cache-miss", after) == []


@pytest.mark.parametrize("text", ["", "[]", "{", '{"components": 3, "key": 4}', '{"components": [1, "x"], "key": "k"}'])
def test_a_damaged_record_gives_no_cause(text):
    trace = ranks(("hit", key()), ("miss", key()))
    trace.ranks[1].graphs[0].dumps["fx_graph_cache_miss"] = dump_of("fx_graph_cache_miss", text)
    assert of_kind("cache-miss", trace) == []


@given(st.text(max_size=200), st.text(max_size=200))
def test_the_two_sides_of_a_difference_never_read_alike(first, second):
    sides = (Lookup("miss", tag, None, None, [f"[{tag}] part: {text}"]) for tag, text in (("a", first), ("b", second)))
    (difference,) = key_differences(*sides)
    assert difference.name == "part" and difference.first != difference.second
