// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Decides which nodes the map draws singly and which as groups. A tier of more than 64 nodes is
// folded: switches by pod or plane, as found from the cabling, and hosts by leaf switch.
import type { Fabric } from "./fabric";

const longestRow = 64;

/** What the map draws as one: a node, or a group. */
export interface Unit {
  id: string;
  tier: number;
  members: number[];
  /** The ID of the group to expand when this unit is chosen. */
  opener?: string;
}

export interface View {
  /** By tier, from the hosts up, each from left to right. */
  rows: Unit[][];
  /** The unit that contains each node, by node index. */
  unitOf: Unit[];
}

/** Splits the switches of `tier` into connected components, over their cables to tier `other`. */
function joinedBy(fabric: Fabric, switches: number[], tier: number, other: number): number[][] {
  const seen = new Set<number>();
  const parts: number[][] = [];
  for (const start of switches.filter((node) => fabric.tierOf(node) === tier)) {
    if (seen.has(start)) {
      continue;
    }
    const found = [start];
    seen.add(start);
    for (const node of found) {
      for (const next of fabric.neighbours[node] ?? []) {
        if (
          !seen.has(next) &&
          fabric.tierOf(next) + fabric.tierOf(node) === tier + other &&
          [tier, other].includes(fabric.tierOf(next))
        ) {
          seen.add(next);
          found.push(next);
        }
      }
    }
    parts.push(found.filter((node) => fabric.tierOf(node) === tier).sort((a, b) => a - b));
  }
  return parts;
}

/** Groups switches in file order, for when cabling gives no useful groups, as in a torus. */
function cutEvenly(switches: number[]): number[][] {
  const size = Math.ceil(Math.sqrt(switches.length));
  return Array.from({ length: Math.ceil(switches.length / size) }, (_, part) =>
    switches.slice(part * size, (part + 1) * size),
  );
}

export class Folding {
  /** The nodes of each tier, in order. */
  private readonly tiers: number[][] = [];
  /** For each node, the groups that it is in, the largest first. */
  private readonly groups: string[][];

  constructor(private readonly fabric: Fabric) {
    this.groups = fabric.nodes.map(() => []);
    fabric.nodes.forEach((node, index) => (this.tiers[node.tier] ??= []).push(index));
    for (let tier = 1; tier < this.tiers.length; tier++) {
      this.foldSwitches(tier);
    }
    this.foldHosts();
  }

  /** `opened` groups are expanded, and `singled` nodes are drawn outside their groups. */
  view(opened: Set<string>, singled: Set<number>): View {
    const unitOf: Unit[] = [];
    const rows = Array.from(this.tiers, (nodes: number[] | undefined, tier) => {
      const units = new Map<string, Unit>();
      for (const node of nodes ?? []) {
        const opener = singled.has(node)
          ? undefined
          : this.groups[node]?.find((group) => !opened.has(group));
        const id =
          opener === undefined ? `node ${String(node)}` : `${opener} in tier ${String(tier)}`;
        const unit = units.get(id) ?? { id, tier, members: [], opener };
        unit.members.push(node);
        units.set(id, (unitOf[node] = unit));
      }
      return [...units.values()].map((unit) =>
        Object.assign(unit, unit.members.length === 1 ? { opener: undefined } : {}),
      );
    });
    return { rows, unitOf };
  }

  private foldSwitches(tier: number): void {
    const switches = this.tiers[tier] ?? [];
    let parts = joinedBy(this.fabric, switches, tier, tier === 1 ? 2 : tier - 1);
    if (parts.length === 1 || parts.length > 2 * longestRow) {
      parts = cutEvenly(switches);
    }
    this.tiers[tier] = parts.flat();
    for (const part of switches.length > longestRow ? parts : []) {
      for (const node of part) {
        this.groups[node] = [`switches from ${String(part[0])}`];
      }
    }
  }

  /** Groups hosts by leaf, within the leaf's own group, so opening a pod opens its hosts too. */
  private foldHosts(): void {
    const hosts = this.tiers[0] ?? [];
    const placeOf = new Map((this.tiers[1] ?? []).map((leaf, place) => [leaf, place]));
    const leafOf = (host: number) =>
      this.fabric.neighbours[host]?.find((next) => placeOf.has(next)) ?? -1;
    const places = new Map(hosts.map((host) => [host, placeOf.get(leafOf(host)) ?? placeOf.size]));
    hosts.sort((a, b) => (places.get(a) ?? 0) - (places.get(b) ?? 0));
    for (const host of hosts.length > longestRow ? hosts : []) {
      const leaf = leafOf(host);
      this.groups[host] = [...(this.groups[leaf] ?? []), `hosts of ${String(leaf)}`];
    }
  }
}
