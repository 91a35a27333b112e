"""The fusion view: the FX graph without its views and inputs, with a box round the ops of each kernel."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from graphtrace.draw.folding import Unit, assemble
from graphtrace.draw.kernel_view import (
    Figures,
    call_signature,
    figure_lines,
    op_signature,
    prepares_text,
    source_line,
    source_text,
    subgraph_frames,
)
from graphtrace.draw.picture import Card, Edge, Frame, Picture, line, wrapped
from graphtrace.ir.calls import KernelCall
from graphtrace.ir.fx import FxGraph, Node
from graphtrace.ir.kernels import KernelMap
from graphtrace.ir.ops import works_on_tensors

_WIDTH = 46


def fusion_view(kernels: KernelMap, fold: bool, figures: Figures) -> Picture:
    """An op that several kernels compute is drawn in each of them."""
    return _FusionView(kernels, figures).picture(fold)


class _FusionView:
    def __init__(self, kernels: KernelMap, figures: Figures) -> None:
        self.kernels = kernels
        self.figures = figures
        self.subgraphs = subgraph_frames(kernels)
        # By invocation and node: its card in each call that holds it, or under None.
        self.cards: dict[tuple[int, Node], dict[KernelCall | None, Card]] = defaultdict(dict)
        self.units: list[tuple[tuple[int, int], Unit]] = []

    def picture(self, fold: bool) -> Picture:
        for call in self.kernels.calls:
            self.add_call(call)
        names = {0: ""} | {call.invocation: call.subgraph for call in self.kernels.calls}
        graphs = {number: self.kernels.graphs[name] for number, name in names.items() if name in self.kernels.graphs}
        for invocation, graph in graphs.items():
            self.add_loose_ops(invocation, graph)
        edges = [edge for invocation, graph in graphs.items() for edge in self.edges(invocation, graph)]
        edges += self.edges_between_graphs()
        return assemble([unit for _, unit in sorted(self.units, key=lambda entry: entry[0])], edges, fold)

    def add_call(self, call: KernelCall) -> None:
        cards = [self.add_card(node, call.invocation, call, self.sharing(node, call)) for node in call.ops]
        if call.prepares and not cards:
            # It only lays out an argument of an extern call.
            purpose = prepares_text(call)
            cards = [Card("op", [line(("muted", purpose), most=_WIDTH)], [purpose], [call.index])]
            for node in call.prepares:
                self.cards[call.invocation, node].setdefault(call, cards[0])
        if cards:
            label = wrapped("name", call.name, _WIDTH + 2)
            label += figure_lines(self.figures.get(call.index, ()), _WIDTH + 2)
            frame = Frame(call.kind, label, [call.name], [call.index])
            signature = call_signature(call), tuple(card.kind for card in cards)
            self.units.append(((call.index, 0), Unit(signature, cards, self.subgraphs.get(call.invocation), frame)))

    def sharing(self, node: Node, call: KernelCall) -> str:
        holders = [other for other in self.kernels.holders[node] if other.invocation == call.invocation]
        if len(holders) < 2:
            return ""
        # The stages of a long reduction each do a part of one op.
        last = holders[-1]
        fed = any(buffer.writer in holders[:-1] for buffer in last.inputs)
        staged = fed and not any(node.name in user.inputs for holder in holders[:-1] for user in holder.nodes)
        return f"{'split across' if staged else '↻ recomputed in'} {len(holders)} kernels"

    def add_card(self, node: Node, invocation: int, call: KernelCall | None, remark: str) -> Card:
        op = "" if node.name.startswith(node.op.rstrip("_")) else f" {node.op}"
        shape = f" {node.tensor}" if node.tensor else ""
        lines = [line(("name", node.name), ("plain", op), ("muted", shape), most=_WIDTH + 14)]
        tooltip = [node.name, f"{node.target}{shape}"]
        if node.source:
            lines.append(source_line(node.source, _WIDTH))
            tooltip.append(source_text(node.source))
        if remark:
            lines.append(line(("mark" if call else "muted", remark)))
        kind = "recomputed" if "recomputed" in remark else "op"
        card = Card(kind, lines, tooltip, [call.index] if call else [], [node])
        self.cards[invocation, node][call] = card
        return card

    def add_loose_ops(self, invocation: int, graph: FxGraph) -> None:
        """Each goes after the calls that feed it, so that it can be folded with their layer."""
        after = min((call.index for call in self.kernels.calls if call.invocation == invocation), default=0) - 1
        unknown = "kernel unknown" if self.kernels.sources else ""
        for node in graph.nodes.values():
            if works_on_tensors(node) and (invocation, node) not in self.cards:
                for base in self.bases(node, invocation, graph):
                    after = max([after, *(call.index for call in self.cards[invocation, base] if call)])
                remark = "needs no kernel" if node in self.kernels.free else unknown
                cards = [self.add_card(node, invocation, None, remark)]
                self.units.append(((after, node.line), Unit(op_signature(node), cards, self.subgraphs.get(invocation))))

    def bases(self, node: Node, invocation: int, graph: FxGraph) -> Iterator[Node]:
        """The drawn nodes that it takes values from, through those that are left out."""
        pending, seen = node.inputs[::-1], {node.name}
        while pending:
            if (name := pending.pop()) not in seen:
                seen.add(name)
                if (invocation, graph.nodes[name]) in self.cards:
                    yield graph.nodes[name]
                elif not (graph.nodes[name].annotation or "").startswith("Sym("):
                    pending += graph.nodes[name].inputs

    def edges(self, invocation: int, graph: FxGraph) -> Iterator[Edge]:
        for node in graph.nodes.values():
            heads = self.cards.get((invocation, node), {})
            for base in self.bases(node, invocation, graph) if heads else ():
                for call, head in heads.items():
                    yield Edge(self.supplier(self.cards[invocation, base], call), head, "data", [base.name])
            for call, head in heads.items():
                writers = dict.fromkeys(buffer.writer for buffer in call.inputs) if call else {}
                # From one stage of an op to the next, but not between kernels that each compute all of it.
                stages = (heads[writer] for writer in writers if writer in heads and writer and writer is not call)
                yield from (Edge(stage, head, "data", [node.name]) for stage in stages if head.kind != "recomputed")

    @staticmethod
    def supplier(cards: dict[KernelCall | None, Card], user: KernelCall | None) -> Card:
        """The card in the user's own kernel, else in the last kernel that it reads from."""
        if user in cards:
            return cards[user]
        writers = {buffer.writer for buffer in user.inputs} if user else set()
        return next((card for call, card in reversed(cards.items()) if call in writers), next(reversed(cards.values())))

    def edges_between_graphs(self) -> Iterator[Edge]:
        """A subgraph's inputs and results are not nodes of its parent, so these follow the calls."""
        cards = {unit.frame.calls[0]: unit.cards for _, unit in self.units if unit.frame}
        branches = set()
        for call in (call for call in self.kernels.calls if call.index in cards):
            head = cards[call.index][0]
            if call.control and call.control.index in cards and call.invocation not in branches:
                branches.add(call.invocation)
                yield Edge(cards[call.control.index][-1], head, "control")
            for buffer in call.inputs:
                writer = buffer.writer
                crosses = writer and writer.invocation != call.invocation and not (call.control and not writer.control)
                if writer and crosses and writer.index in cards:
                    yield Edge(cards[writer.index][-1], head, "control", [buffer.name])
