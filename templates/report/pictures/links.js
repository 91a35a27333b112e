// How a graph's kernel calls and its nodes belong together.

/** @import { KernelNode, KernelTableData } from "../core/payload.js" */

/**
 * What the picture, the table and the panes all mark, by position in the table's data.
 * @typedef {{ calls: Set<number>, nodes: Set<number> }} Marked
 */
/**
 * `origin` is the part in which the user chose, which must not scroll.
 * @typedef {(marked: Marked, origin: Element | null) => void} Mark
 */

export class KernelLinks {
  #data;
  /** @type {number[][]} */
  #callsOfNode;

  /** @param {Pick<KernelTableData, "calls" | "nodes">} data */
  constructor(data) {
    this.#data = data;
    this.#callsOfNode = data.nodes.map(() => []);
    for (const call of data.calls) for (const node of call.nodes) this.#callsOfNode[node].push(call.index);
  }

  /**
   * @param {number[]} calls
   * @returns {Marked}
   */
  ofCalls(calls) {
    return { calls: new Set(calls), nodes: new Set(calls.flatMap((call) => this.#data.calls[call].nodes)) };
  }

  /**
   * @param {number[]} nodes
   * @returns {Marked}
   */
  ofNodes(nodes) {
    return { calls: new Set(nodes.flatMap((node) => this.#callsOfNode[node])), nodes: new Set(nodes) };
  }

  /** @param {(node: KernelNode) => boolean} test */
  ofNodesWhere(test) {
    return this.ofNodes(this.#data.nodes.flatMap((node, position) => (test(node) ? [position] : [])));
  }

  /** @param {Marked} marked */
  nodesIn({ nodes }) {
    return [...nodes].map((position) => this.#data.nodes[position]);
  }
}
