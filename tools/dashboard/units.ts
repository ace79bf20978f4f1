// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the two layouts share. The map draws units, each of which is one thing or a folded group of
// them, and a bundle for all the cables between two units.
import type { Link } from "./api";
import type { Fabric, Thing } from "./fabric";

export interface Point {
  x: number;
  y: number;
}

export interface Room {
  width: number;
  height: number;
}

export interface Unit extends Point {
  id: string;
  kind: Thing["kind"];
  things: Thing[];
  /** The group that opens when this unit is chosen. */
  opener?: string;
  label: string;
  /** How far its nearest neighbour is, before any zoom. */
  spacing: number;
  /** How many cables within it are not Active. */
  brokenWithin: number;
  /** Whether none of its cables is Active. */
  isCutOff: boolean;
}

export interface Bundle {
  id: string;
  from: Unit;
  to: Unit;
  links: Link[];
  path: string;
}

export interface Layout {
  /** In a tree, the units of each tier, from the hosts up. Only its width is zoomed. */
  rows?: Unit[][];
  units: Unit[];
  unitOf: Map<Thing, Unit>;
  bundles: Bundle[];
  /** The discs behind a dragonfly's groups. */
  regions: (Point & { radius: number })[];
}

/** The groups that each thing is in, the largest first. */
export type Groups = Map<Thing, string[]>;

export interface Folding {
  opened: ReadonlySet<string>;
  /** Things that are drawn outside their groups. */
  singled: ReadonlySet<Thing>;
}

export function groupBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => unknown): Item[][] {
  const parts = new Map<unknown, Item[]>();
  for (const item of items) {
    const part = parts.get(keyOf(item)) ?? [];
    part.push(item);
    parts.set(keyOf(item), part);
  }
  return [...parts.values()];
}

/** The connected components of `things`, over the steps that `next` gives. */
export function components(things: Thing[], next: (thing: Thing) => Thing[]): Thing[][] {
  const firstOf = new Map<Thing, Thing>();
  for (const first of things) {
    const found = new Set(firstOf.has(first) ? [] : [first]);
    for (const thing of found) {
      firstOf.set(thing, first);
      next(thing).forEach((each) => !firstOf.has(each) && found.add(each));
    }
  }
  return groupBy(things, (thing) => firstOf.get(thing));
}

export function cutEvenly<Item>(items: Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, part) =>
    items.slice(part * size, (part + 1) * size),
  );
}

/** The units of things of one kind, in their order, and not yet placed. */
export function fold(things: Thing[], groups: Groups, { opened, singled }: Folding): Unit[] {
  const openerOf = (thing: Thing) =>
    singled.has(thing) ? undefined : groups.get(thing)?.find((group) => !opened.has(group));
  return groupBy(things, (thing) => openerOf(thing) ?? thing).flatMap((members) =>
    members.slice(0, 1).map((first) => ({
      id: members.length > 1 ? `${first.name} and more` : first.name,
      kind: first.kind,
      things: members,
      opener: members.length > 1 ? openerOf(first) : undefined,
      label: "",
      x: 0,
      y: 0,
      spacing: 0,
      brokenWithin: 0,
      isCutOff: true,
    })),
  );
}

/** Lays the cables between units that have been placed. */
export function cableUp(
  fabric: Fabric,
  units: Unit[],
  pathOf: (from: Unit, to: Unit) => (string | number)[],
): Layout {
  const unitOf = new Map(units.flatMap((unit) => unit.things.map((thing) => [thing, unit])));
  const bundles = new Map<string, Bundle>();
  for (const link of fabric.cables) {
    const [a, b] = [link.a, link.b].map(([node]) => {
      const thing = fabric.thingOf[node];
      return thing && unitOf.get(thing);
    });
    if (a === undefined || b === undefined) {
      continue;
    }
    if (link.state === "Active") {
      a.isCutOff = b.isCutOff = false;
    }
    if (a === b) {
      a.brokenWithin += link.state === "Active" ? 0 : 1;
      continue;
    }
    const [from, to] = a.y < b.y || (a.y === b.y && a.x < b.x) ? [a, b] : [b, a];
    const id = `${from.id} to ${to.id}`;
    const bundle = bundles.get(id) ?? { id, from, to, links: [], path: pathOf(from, to).join(" ") };
    bundle.links.push(link);
    bundles.set(id, bundle);
  }
  return { units, unitOf, bundles: [...bundles.values()], regions: [] };
}
