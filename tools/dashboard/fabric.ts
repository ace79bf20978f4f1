// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The fabric as the page has it: its nodes and links, the things that the map shows, and what each
// port is doing.
import type { Activity, End, Link, Node } from "./api";

export interface Doing {
  load: number;
  waiting: number;
  errors: number;
}
export type Measure = keyof Doing;
/** By keyOf() a port. One that is idle is left out. */
export type Doings = ReadonlyMap<number, Doing>;

const idle: Doing = { load: 0, waiting: 0, errors: 0 };

export function keyOf([node, port]: End): number {
  return node * 256 + port;
}

export function doingAt(doings: Doings, end: End): Doing {
  return doings.get(keyOf(end)) ?? idle;
}

/** An idle fabric keeps the `earlier` object, so that its map is not drawn again. */
export function doingsOf({ ports }: Activity, earlier: Doings): Doings {
  return ports.length + earlier.size === 0
    ? earlier
    : new Map(
        ports.map(([node, port, load, , waiting, errors]) => [
          keyOf([node, port]),
          { load, waiting, errors },
        ]),
      );
}

/** A switch, a router, or a host with all its adapters. */
export interface Thing {
  name: string;
  kind: "host" | "switch" | "router";
  tier: number;
  nodes: number[];
  neighbours: Set<Thing>;
}

const collator = new Intl.Collator("en", { numeric: true });
export function byName(one: Thing, other: Thing): number {
  return collator.compare(one.name, other.name);
}

export class Fabric {
  readonly things: Thing[];
  /** By node. An aggregation node is inside its switch, and is no thing. */
  readonly thingOf: (Thing | undefined)[];
  /** Those that join two things. */
  readonly cables: Link[];
  private readonly indexes: Map<string, number>;
  private readonly linksByEnd = new Map<number, Link>();

  constructor(
    readonly nodes: Node[],
    readonly links: Link[],
  ) {
    this.indexes = new Map(nodes.map((node, index) => [node.name, index]));
    const things = new Map<string, Thing>();
    this.thingOf = nodes.map(({ name: whole, type, tier, is_aggregation_node }, index) => {
      if (is_aggregation_node) {
        return undefined;
      }
      const name = whole.replace(/\/\d+$/, "");
      const kind = type === "switch" || type === "router" ? type : "host";
      const thing = things.get(name) ?? { name, kind, tier, nodes: [], neighbours: new Set() };
      thing.nodes.push(index);
      things.set(name, thing);
      return thing;
    });
    this.things = [...things.values()];

    this.cables = links.filter((link) => {
      this.linksByEnd.set(keyOf(link.a), link).set(keyOf(link.b), link);
      const [a, b] = [this.thingOf[link.a[0]], this.thingOf[link.b[0]]];
      if (a && b && a !== b) {
        a.neighbours.add(b);
        b.neighbours.add(a);
      }
      return a && b;
    });
  }

  /** The node's index, for a name of the form "NODE" or "NODE:PORT". */
  indexOf(place: string): number | undefined {
    return this.indexes.get(place.replace(/:\d+$/, ""));
  }

  nodeAt(place: string): Node | undefined {
    return this.nodes[this.indexOf(place) ?? -1];
  }

  thingAt(place: string): Thing | undefined {
    return this.thingOf[this.indexOf(place) ?? -1];
  }

  endOf(port: string): End {
    return [this.indexOf(port) ?? -1, Number(port.split(":")[1])];
  }

  linkAt(port: string): Link | undefined {
    return this.linksByEnd.get(keyOf(this.endOf(port)));
  }

  nameOf([node, port]: End): string {
    return `${this.nodes[node]?.name ?? "?"}:${String(port)}`;
  }

  /** The links from these nodes to those, or to any, each with its end at these first. */
  linksBetween(from: number[], to?: number[]): [End, End, Link][] {
    const [near, far] = [new Set(from), new Set(to)];
    const joins = (a: End, b: End) => near.has(a[0]) && (to === undefined || far.has(b[0]));
    return this.links.flatMap((link): [End, End, Link][] => {
      const { a, b } = link;
      return joins(a, b) ? [[a, b, link]] : joins(b, a) ? [[b, a, link]] : [];
    });
  }
}
