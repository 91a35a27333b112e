// What the user can choose in a graph's pictures, table and panes, and which calls and nodes belong to it.

import { route } from "../core/route.js";

/**
 * @import { KernelCallData, KernelNode, KernelTableData } from "../core/payload.js"
 * @import { RouteChanges } from "../core/route.js"
 */

/**
 * A kernel call by its number in the table, or a line of a pane. Both count from 1.
 * @typedef {"kernel" | "source" | "early" | "graph" | "code"} Part
 * @typedef {{ part: Part, number: number }} Choice
 */
/**
 * What the picture, the table and the panes all mark, by position in the table's data.
 * @typedef {{ calls: Set<number>, nodes: Set<number>, chosen: "calls" | "nodes" }} Marked
 */
/**
 * `origin` is the element in which the user chose, which must not scroll.
 * @typedef {(choice: Choice | null, origin: Element | null) => void} Choose
 * @typedef {(marked: Marked, origin: Element | null) => void} Show
 */

/** @returns {Choice | null} */
export function routeChoice() {
  const [part, number] = route.kernel === undefined ? (route.mark?.split(":") ?? []) : ["kernel", route.kernel];
  return part === undefined ? null : { part: /** @type {Part} */ (part), number: Number(number) };
}

/** @type {(choice: Choice | null) => RouteChanges} */
export const choiceRoute = (choice) => ({
  kernel: choice?.part === "kernel" ? choice.number : null,
  mark: choice && choice.part !== "kernel" ? `${choice.part}:${choice.number}` : null,
});

/** @type {(index: number) => Choice} */
export const kernelChoice = (index) => ({ part: "kernel", number: index + 1 });

/**
 * In the output code: the line that calls a kernel, and those that define it.
 * @param {KernelCallData} call
 */
export function codeLines({ line, definition }) {
  if (!definition) return [line];
  return [line, ...Array.from({ length: definition.last - definition.first + 1 }, (_, at) => definition.first + at)];
}

export class KernelLinks {
  #data;
  /** @type {number[][]} */
  #callsOfNode;

  /** @param {KernelTableData} data */
  constructor(data) {
    this.#data = data;
    this.#callsOfNode = data.nodes.map(() => []);
    for (const call of data.calls) for (const node of call.nodes) this.#callsOfNode[node].push(call.index);
  }

  /**
   * @param {Choice | null} choice
   * @returns {Marked}
   */
  markedBy(choice) {
    const { calls, earlyLines } = this.#data;
    const number = choice?.number ?? 0;
    switch (choice?.part) {
      case "kernel":
        return this.ofCalls(number - 1 in calls ? [number - 1] : []);
      case "code":
        return this.ofCalls(calls.filter((call) => codeLines(call).includes(number)).map(({ index }) => index));
      case "graph":
        return this.#ofNodesWhere((node) => node.line === number);
      case "early":
        return this.#ofNodesWhere((node) => earlyLines[node.earlyLines].includes(number));
      case "source":
        return this.#ofNodesWhere((node) => node.source === number - 1);
      default:
        return this.ofCalls([]);
    }
  }

  /** @type {(position: number) => Choice} */
  nodeChoice(position) {
    return { part: "graph", number: this.#data.nodes[position].line };
  }

  /**
   * @param {number[]} calls
   * @returns {Marked}
   */
  ofCalls(calls) {
    const nodes = calls.flatMap((call) => this.#data.calls[call].nodes);
    return { calls: new Set(calls), nodes: new Set(nodes), chosen: "calls" };
  }

  /** @param {Marked} marked */
  nodesIn({ nodes }) {
    return [...nodes].map((position) => this.#data.nodes[position]);
  }

  /**
   * @param {(node: KernelNode) => boolean} test
   * @returns {Marked}
   */
  #ofNodesWhere(test) {
    const nodes = this.#data.nodes.flatMap((node, position) => (test(node) ? [position] : []));
    return { calls: new Set(nodes.flatMap((node) => this.#callsOfNode[node])), nodes: new Set(nodes), chosen: "nodes" };
  }
}
