"""Inputs, comparison and timing, on hand-written graphs run in this process."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from graphtrace.replay.recorded_setup import inductor_settings
from graphtrace.replay.runtime.compare import find_reference
from graphtrace.replay.runtime.inputs import Arguments, Input
from graphtrace.replay.script import script_text
from graphtrace.replay.sizes import evaluate, spell
from tests.replay.support import printed, program_of

CPU = torch.device("cpu")


def loaded(parameters, body, **dumps):
    script = {"__name__": "script"}
    exec(script_text(program_of(printed(parameters, body), **dumps), ""), script)
    return script


def inputs_for(parameters, body, **dumps):
    script = loaded(parameters, body, **dumps)
    return script["Arguments"](script["inputs"](**script["FACTS"]["sizes"]), CPU).values


def test_indices_fill_the_range_that_all_their_uses_allow():
    body = """
        v: "i64[400][1]cpu" = aten.view.default(ids, [400])
        p: "i64[400][1]cpu" = aten.add.Tensor(v, 2)
        a = aten.embedding.default(small, p)
        b = aten.embedding.default(large, ids)
        return (a, b)"""
    ids, *_ = inputs_for(
        'ids: "i64[20, 20][20, 1]cpu", small: "f32[9, 2][2, 1]cpu", large: "f32[50, 2][2, 1]cpu"', body
    )
    assert ids.unique().tolist() == list(range(7))


def test_places_that_are_written_are_distinct():
    body = "y = aten.index_put.default(x, [None, at], x)\nreturn (y,)"
    _, at = inputs_for('x: "f32[2, 30][30, 1]cpu", at: "i64[30][1]cpu"', body)
    assert sorted(at.tolist()) == list(range(30))


def test_offsets_repeats_and_boundaries_are_consistent():
    parameters = 'w: "f32[9, 2][2, 1]cpu", i: "i64[7][1]cpu", o: "i64[3][1]cpu", r: "i64[4][1]cpu", b: "f32[6][1]cpu"'
    body = """
        bag = aten._embedding_bag.default(w, i, o)
        many: "i64[11][1]cpu" = aten.repeat_interleave.Tensor(r, output_size = 11)
        bucket = aten.bucketize.Tensor(w, b)
        return (bag, many, bucket)"""
    _, _, offsets, repeats, boundaries = inputs_for(parameters, body)
    assert offsets.tolist() == [0, 2, 4] and repeats.sum() == 11 and (boundaries.diff() > 0).all()


def test_only_what_a_root_needs_is_positive():
    body = "s = aten.mul.Tensor(g, g)\nt = aten.add.Tensor(v, s)\ny = aten.sqrt.default(t)\nreturn (y,)"
    gradient, variance = inputs_for('g: "f32[50][1]cpu", v: "f32[50][1]cpu"', body)
    assert gradient.min() < 0 < variance.min()


def test_dynamic_sizes_take_the_recorded_values_and_strides():
    code = "def get_args():\n    n = 5\n    x = rand_strided((10, 3, 7), (1, 0, 10), device='cpu')\n"
    size, x = inputs_for('n: "Sym(s0)", x: "f32[2*s0, 3, s1][1, 0, 2*s0]cpu"', "return (x,)", output_code=code)[:2]
    assert (size, x.shape, x.stride()) == (5, (10, 3, 7), (1, 0, 10))


@given(
    st.recursive(
        st.sampled_from(["s0", "s1", "3"]),
        lambda inner: st.builds(
            str.format,
            st.sampled_from(["({}) - ({})", "({})*({})", "Max({}, {}, 1)", "(({})//Max(1, {}))"]),
            inner,
            inner,
        ),
        max_leaves=6,
    )
)
def test_a_size_is_spelled_as_it_is_evaluated(size):
    hints = {"s0": 5, "s1": 12}
    assert eval(spell(size, hints), {"torch": torch}, hints) == evaluate(size, hints) == eval(size, {"Max": max}, hints)


def verdict(eager, compiled, dtype=torch.float32):
    reference = find_reference(lambda args: eager(*args), [Input((4000,), (1,), dtype)], CPU, undefined=[])
    return reference.judge(lambda args: compiled(*args))


def with_one_changed(x, by):
    x = x.clone()
    x[7] += by
    return x


@pytest.mark.parametrize(
    "compiled",
    [
        lambda x: x * 1.001,
        lambda x: with_one_changed(x, 0.01),
        lambda x: with_one_changed(x, torch.nan),
        lambda x: x.double(),
        lambda x: x[1:],
        lambda x: (x.clone(), x.mul_(2))[0],
        lambda x: (),
    ],
)
def test_wrong_results_are_mismatches(compiled):
    assert verdict(torch.clone, compiled)[0] is False


def test_a_mutation_that_is_left_out_is_a_mismatch():
    matches, reason = verdict(lambda x: x.add_(1).sum() * 0, lambda x: x.sum() * 0)
    assert matches is False and reason.startswith("input 0 differs")


def test_a_huge_mask_hides_no_error():
    assert verdict(lambda x: with_one_changed(x, -1e38), lambda x: with_one_changed(x + 0.1, -1e38))[0] is False


def test_more_precision_than_eager_is_a_match():
    def cancels(x):
        return (x + 8).to(x.dtype) - 8

    assert verdict(cancels, torch.clone, torch.bfloat16) == (True, "")
    assert verdict(cancels, lambda x: x * 1.5, torch.bfloat16)[0] is False


def test_plainer_inputs_are_tried_before_giving_up_on_nan():
    assert verdict(torch.log, torch.log) == (True, "")
    assert verdict(lambda x: x * torch.nan, lambda x: x * torch.nan)[0] is None


def test_smaller_inputs_are_tried_where_values_overflow():
    def grows(x):
        return x**100 - x**100 / 2

    reference = find_reference(lambda args: grows(*args), [Input((4000,), (1,), torch.float32)], CPU, undefined=[])
    assert reference.arguments.style == (0.1, None) and not reference.has_nan


def test_a_block_mask_leaves_out_no_block():
    body = "y = torch.ops.higher_order.flex_attention(None, None, None, None, (8, 8, n, at, full, full_at))"
    parameters = 'n: "i32[2][1]cpu", at: "i32[2, 3][3, 1]cpu", full: "i32[2][1]cpu", full_at: "i32[2, 3][3, 1]cpu"'
    counts, blocks, full_counts, _ = inputs_for(parameters, body + "\nreturn (y,)")
    assert (counts.tolist(), blocks.tolist(), full_counts.tolist()) == ([3, 3], [[0, 1, 2]] * 2, [0, 0])


def test_an_op_that_disagrees_with_itself_is_not_compared():
    calls = iter(range(100))
    matches, reason = verdict(*[lambda x: x + next(calls)] * 2)
    assert matches is None and "from call to call" in reason


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 9)), max_size=3),
    st.sampled_from([torch.bool, torch.int8, torch.half]),
)
def test_any_layout_can_be_made_and_put_back(dimensions, dtype):
    shape, stride = tuple(size for size, _ in dimensions), tuple(step for _, step in dimensions)
    arguments = Arguments([Input(shape, stride, dtype)], CPU)
    assert (arguments.values[0].shape, arguments.values[0].stride(), arguments.changed()) == (shape, stride, [])
    arguments.storages[0].logical_not_()
    arguments.restore(arguments.changed())
    assert arguments.changed() == []


def test_unfused_makes_a_kernel_of_each_op():
    from torch._inductor import metrics

    body = "a = aten.sin.default(x)\nb = aten.cos.default(a)\nc = aten.exp.default(b)\nreturn (c,)"
    script = loaded('x: "f32[64][1]cpu"', body)
    kernels = {}
    for fuser in ("unfused", "inductor"):
        metrics.reset()
        with torch._inductor.config.patch(compile_threads=1):
            script["compiled_runner"](script["RECORDED"], CPU, fuser)
        kernels[fuser] = metrics.generated_kernel_count
    assert kernels == {"unfused": 3, "inductor": 1}


@pytest.mark.parametrize(
    ("name", "is_kept"),
    [
        *((name, True) for name in ("epilogue_fusion", "prologue_fusion", "disable_padding_cpu", "disabled_passes")),
        *((name, True) for name in ("eager_numerics.disable_ftz", "triton.skip_l1_cache")),
        *((name, False) for name in ("worker_log_path", "log_tlparse", "cpp.vec_isa_ok", "force_disable_caches")),
        *((name, False) for name in ("disable_progress", "triton.cudagraphs", "max_autotune", "trace.enabled")),
    ],
)
def test_a_setting_is_left_out_for_a_word_of_its_name_and_not_for_letters(name, is_kept):
    assert (name in inductor_settings(f"torch._inductor.config.{name} = False\n")) == is_kept


def test_tf32_is_allowed_while_the_graph_runs_and_no_longer():
    script, seen = loaded('x: "f32[2][1]cpu"', "y = aten.sin.default(x)\nreturn (y,)"), []
    recorded = script["RECORDED"]._replace(tf32=True)
    script["time_in_turns"] = lambda *_: seen.append(torch.backends.cuda.matmul.allow_tf32) or {}
    script["measure"](recorded, "cpu", ["eager"], lambda stage: None)
    assert (seen, torch.backends.cuda.matmul.allow_tf32) == ([True], False)


def test_kernels_on_cuda_are_timed_by_inductors_benchmarker(monkeypatch):
    """With a stand-in for that, on a CPU."""
    from torch._inductor.runtime import benchmarking

    script = loaded('x: "f32[2][1]cpu"', "y = aten.sin.default(x)\nreturn (y,)")
    graph, choose, cuda = script["RECORDED"], script["choose_timing"], torch.device("cuda")
    kernel = graph._replace(is_kernel=True)
    assert choose(kernel, CPU) is choose(graph, cuda) is script["time_in_turns"]
    calls, milliseconds = [], iter([5, 1, 3, 4, 2])
    monkeypatch.setattr(benchmarking.benchmarker, "benchmark_gpu", lambda call: (call(), next(milliseconds))[1])
    reference = script["find_reference"](script["eager_runner"](graph, CPU), graph.inputs(), CPU, [])
    (measured,) = choose(kernel, cuda)({"inductor": calls.append}, reference).values()
    assert (measured.median, measured.iqr, len(calls)) == (0.003, pytest.approx(0.002), 5)
