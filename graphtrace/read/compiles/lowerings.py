"""Which dumps of a compile go together. A compile can hold many graphs, and few dumps have a key."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from graphtrace.model import Dump
from graphtrace.read.compiles.group import CompileItems
from graphtrace.read.log.dump_kinds import METRICS
from graphtrace.read.log.segment import Item
from graphtrace.read.values import as_dict, as_int, as_text, parse_json

# In the order in which they are logged; one that comes again, or out of turn, begins the next graph.
_AOT_STAGES = {
    name: stage
    for stage, names in enumerate(
        [
            ["before_pre_grad_graph"],
            ["after_pre_grad_graph", "inductor_pre_grad_graph"],
            ["aot_joint_graph"],
            ["aot_forward_graph", "aot_inference_graph"],
            ["aot_backward_graph"],
        ]
    )
    for name in names
}
_INDUCTOR_STAGES = {"runnable": 0, "before_post_grad_graph": 1, "post_grad_graph": 2, "output_code": 3}
_AFTER_CODE = ("inductor_", "triton_kernel_info", "fx_graph_cache_", "fx_graph_bundled_cache_")
_AOT_ID = re.compile(rb"# AOT ID: \['(\d{1,9})_(forward|backward|inference)'")


@dataclass(eq=False)
class AotPass:
    """One graph's way through AOTAutograd, which gives up to two graphs for Inductor."""

    dumps: dict[str, Dump] = field(default_factory=dict)  # by PyTorch's name
    stage: int = -1
    lowerings: list["Lowering"] = field(default_factory=list)
    submodule: Item | None = None

    def lacks(self, kind: str) -> bool:
        return all((lowering.kind == "backward") != (kind == "backward") for lowering in self.lowerings)


@dataclass(eq=False)
class Lowering:
    """One graph's way through Inductor."""

    items: dict[str, Item] = field(default_factory=dict)  # by kind of dump
    stage: int = -1
    aot: AotPass | None = None
    aot_id: int | None = None
    kind: str = "unknown"
    late: bool = False  # after its compile had ended
    lazy_metrics: Item | None = None
    piece: str | None = None  # vLLM's name for it
    is_region_in_training: bool = False  # then Inductor, and so the recorder, took it for inference

    @property
    def code(self) -> Item | None:
        return self.items.get("output_code")

    @property
    def subgraph(self) -> str | None:
        return next((item.subgraph for item in self.items.values() if item.subgraph), self.piece)

    @property
    def cache(self) -> str | None:
        states = (kind.rpartition("_")[2] for kind in self.items if kind.startswith("fx_graph_") and "cache" in kind)
        return next((state for state in states if state in ("hit", "miss", "bypass")), None)

    @property
    def duration_ns(self) -> int:
        times = [item.time_ns for item in self.items.values() if item.time_ns is not None]
        return max(times) - min(times) if times else 0


def find_lowerings(group: CompileItems) -> list[Lowering]:
    passes: list[AotPass] = []
    lowerings: list[Lowering] = []
    current: Lowering | None = None
    finished, piece = False, None
    for item in group.items:
        if item.dump is None:
            continue
        kind = item.dump.kind
        if add_to_passes(passes, item, is_taken=bool(passes and lowerings and lowerings[-1].aot is passes[-1])):
            current = None
        elif (stage := _INDUCTOR_STAGES.get(kind)) is not None:
            if current is None or stage <= current.stage:
                current = Lowering(aot=passes[-1] if passes else None, late=finished, piece=piece)
                lowerings.append(current)
            current.stage, current.items[kind] = stage, item
        elif item.name == "vllm_piecewise_compile_start":
            current, piece = None, _vllm_piece(item.dump)
        elif item.name in METRICS:
            finished = finished or (kind == "metrics" and group.compile_id is not None)
            if current and current.late and kind == "backward_metrics":
                current.lazy_metrics = item
            current = None
        elif current and (current.code is None or item.name.startswith(_AFTER_CODE)) and item.logged_md5:
            current.items.setdefault(kind, item)
    lowerings = [lowering for lowering in lowerings if lowering.code]
    _pair_with_passes(lowerings, passes)
    _direct_regions(lowerings, group)
    submodules = group.named("optimize_ddp_split_child")
    if len(submodules) == len(passes):
        for aot, submodule in zip(passes, submodules, strict=True):
            aot.submodule = submodule
    return lowerings


def add_to_passes(passes: list[AotPass], item: Item, *, is_taken: bool) -> bool:
    """False if the item is no dump of AOTAutograd's. `is_taken` says that a graph has come of the last pass."""
    if item.dump is None or (stage := _AOT_STAGES.get(item.name)) is None:
        return False
    if not passes or stage <= passes[-1].stage or is_taken:
        passes.append(AotPass())
    passes[-1].stage, passes[-1].dumps[item.name] = stage, item.dump
    return True


def _vllm_piece(dump: Dump) -> str | None:
    """vLLM compiles each piece of a model once for each range of batch sizes."""
    try:
        facts = as_dict(parse_json(dump.data))
    except ValueError:
        return None
    name = as_text(facts.get("submod_name")) or f"piece {as_int(facts.get('piecewise_index'))}"
    low, high = (as_int(facts.get(f"compile_range_{end}")) for end in ("start", "end"))
    return name if low is None else f"{name}, size {low}" if low == high else f"{name}, sizes {low}-{high}"


def _pair_with_passes(lowerings: list[Lowering], passes: list[AotPass]) -> None:
    # Those with a backward graph, by the AOT ID of their forward graph; under None, all of them.
    with_backward: dict[int | None, list[AotPass]] = defaultdict(list)
    with_backward[None] = [aot for aot in passes if "aot_backward_graph" in aot.dumps]
    for lowering in lowerings:
        if match := _AOT_ID.match(lowering.code.head if lowering.code else b""):
            lowering.aot_id, lowering.kind = int(match[1]), match[2].decode()
        elif lowering.aot and "aot_inference_graph" in lowering.aot.dumps:
            lowering.kind = "inference"
        elif lowering.aot and "aot_backward_graph" in lowering.aot.dumps:
            lowering.kind = "backward" if lowering.late or lowering.aot.lowerings else "forward"
        if lowering.kind == "backward" and (lowering.late or not (lowering.aot and lowering.aot.lacks("backward"))):
            lowering.aot = _pass_of_lazy_backward(lowering, with_backward)
        elif lowering.aot and not lowering.aot.lacks(lowering.kind):
            lowering.aot = None
        if lowering.aot:
            lowering.aot.lowerings.append(lowering)
            if lowering.aot_id is not None and "aot_backward_graph" in lowering.aot.dumps:
                with_backward[lowering.aot_id].append(lowering.aot)


def _direct_regions(lowerings: list[Lowering], group: CompileItems) -> None:
    """Regional Inductor compiles parts of a forward and of a backward graph, each as if it stood alone."""
    if all(item.subgraph for item in group.named("aot_backward_graph")):
        return
    regions = [each for each in lowerings if each.kind == "inference" and each.code and each.code.subgraph]
    is_lazy = any(region.late for region in regions)
    is_backward, names = False, set()
    for region in regions:
        # Where both are compiled at once, the backward graph numbers its regions anew, or says so in their names.
        name = region.subgraph or ""
        is_backward = region.late if is_lazy else is_backward or name in names or "_bw_" in name
        region.kind, region.is_region_in_training = "backward" if is_backward else "forward", True
        names.add(name)


def _pass_of_lazy_backward(lowering: Lowering, with_backward: dict[int | None, list[AotPass]]) -> AotPass | None:
    """A cache hit can have a stale AOT ID. Failing that id, backward graphs come in reverse order."""
    for passes in (with_backward[lowering.aot_id], with_backward[None]):
        while passes and not passes[-1].lacks("backward"):
            passes.pop()
        if passes:
            return passes[-1]
    return None
