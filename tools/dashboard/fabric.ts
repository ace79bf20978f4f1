// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the page knows of the fabric: its nodes and links, and what each port is doing.
import type { Activity, End, Link, Node } from "./api";

export interface Doing {
  load: number;
  waiting: number;
  errors: number;
}

const idle: Doing = { load: 0, waiting: 0, errors: 0 };

function keyOf(node: number, port: number): number {
  return node * 256 + port;
}

export class Fabric {
  /** For each node, the indexes of the nodes that it is cabled to. */
  readonly neighbours: number[][];
  private readonly indexes: Map<string, number>;
  private readonly linksByEnd = new Map<number, Link>();
  private doings = new Map<number, Doing>();

  constructor(
    readonly nodes: Node[],
    readonly links: Link[],
    earlier?: Fabric,
  ) {
    this.indexes = new Map(nodes.map((node, index) => [node.name, index]));
    this.neighbours = nodes.map(() => []);
    for (const link of links) {
      this.neighbours[link.a[0]]?.push(link.b[0]);
      this.neighbours[link.b[0]]?.push(link.a[0]);
      this.linksByEnd.set(keyOf(...link.a), link).set(keyOf(...link.b), link);
    }
    this.doings = earlier?.doings ?? this.doings;
  }

  /** The node's index, for a name of the form "NODE" or "NODE:PORT". */
  indexOf(place: string): number | undefined {
    return this.indexes.get(place.replace(/:\d+$/, ""));
  }

  endOf(port: string): End {
    return [this.indexOf(port) ?? -1, Number(port.split(":")[1])];
  }

  linkAt(port: string): Link | undefined {
    return this.linksByEnd.get(keyOf(...this.endOf(port)));
  }

  nameOf([node, port]: End): string {
    return `${this.nodes[node]?.name ?? "?"}:${String(port)}`;
  }

  tierOf(node: number): number {
    return this.nodes[node]?.tier ?? 0;
  }

  doing(end: End): Doing {
    return this.doings.get(keyOf(...end)) ?? idle;
  }

  take(activity: Activity): void {
    this.doings = new Map(
      activity.ports.map(([node, port, load, , waiting, errors]) => [
        keyOf(node, port),
        { load, waiting, errors },
      ]),
    );
  }
}
