// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Lays a fat tree out: a row for each tier, with the hosts at the bottom. A row that would be too
// long is folded into the groups that the cabling makes: rails' units, pods and planes.
import { byName, type Fabric, type Thing } from "./fabric";
import { nameUnits } from "./names";
import {
  cableUp,
  components,
  cutEvenly,
  fold,
  groupBy,
  type Folding,
  type Groups,
  type Layout,
  type Room,
} from "./units";

const longestRow = 64;
const widestSpacing = 200;
const margin = { side: 56, top: 36, slantedName: 78 };

function among(thing: Thing, others: ReadonlySet<Thing>): Thing[] {
  return [...thing.neighbours].filter((each) => others.has(each));
}

/** A spare leaf has no hosts, so its tier is above the top. It is drawn where it belongs. */
function tiersOf(switches: Thing[]): Thing[][] {
  const tiers: Thing[][] = [];
  for (const each of groupBy(switches, ({ tier }) => tier)) {
    tiers[each[0]?.tier ?? 0] = each;
  }
  const sizeOf = (tier: number) => tiers[tier]?.length ?? 0;
  const top = tiers.findIndex((_, tier) => tier >= 2 && 20 * sizeOf(tier + 1) < sizeOf(tier));
  if (top > 0) {
    tiers
      .splice(top + 1)
      .forEach((each, above) => tiers[Math.max(top - 1 - above, 1)]?.push(...each));
  }
  return Array.from(tiers, (each: Thing[] | undefined) => each?.sort(byName) ?? []);
}

/** Leaves that have most of their hosts in common, as the rails of one unit do. */
function railUnitsOf(leaves: Thing[], hosts: ReadonlySet<Thing>): Thing[][] {
  const all = new Set(leaves);
  return components(leaves, (leaf) => {
    const own = among(leaf, hosts);
    return groupBy(
      own.flatMap((host) => among(host, all)),
      (other) => other,
    )
      .filter((shared) => shared.length > 1 && 2 * shared.length >= own.length)
      .flatMap((shared) => shared.slice(0, 1));
  });
}

/** Switches that have most of their neighbours in the tier `other` in common. */
function likeSwitches(switches: Thing[], other: Thing[]): Thing[][] {
  const others = new Set(other);
  const firstsAt = new Map<Thing, Thing[]>(); // the first switch of each part, by its neighbours
  const firstOf = new Map<Thing, Thing>();
  for (const each of switches) {
    const own = among(each, others);
    const votes = groupBy(
      own.flatMap((next) => firstsAt.get(next) ?? []),
      (first) => first,
    );
    const first = votes.find((same) => 2 * same.length > own.length)?.[0];
    firstOf.set(each, first ?? each);
    for (const next of first ? [] : own) {
      firstsAt.set(next, [...(firstsAt.get(next) ?? []), each]);
    }
  }
  return groupBy(switches, (each) => firstOf.get(each));
}

export class Tree {
  private readonly rows: Thing[][];
  private readonly groups: Groups = new Map();

  constructor(private readonly fabric: Fabric) {
    const ofKind = (kind: Thing["kind"]) => fabric.things.filter((thing) => thing.kind === kind);
    const hosts = ofKind("host").sort(byName);
    const [cards = [], ...tiers] = tiersOf(ofKind("switch"));
    const units = railUnitsOf(tiers[0] ?? [], new Set(hosts));
    const hasRails = 2 * units.length <= (tiers[0]?.length ?? 0);

    const rows = tiers.map((switches, index) => {
      const other = tiers[index === 0 ? 1 : index - 1] ?? [];
      const isByUnit = index === 0 && hasRails;
      return this.foldRow(switches, isByUnit ? units : likeSwitches(switches, other));
    });
    const leaves = rows[0] ?? [];
    const ordered = this.foldHosts(hosts, leaves, units);
    this.rows = [ordered, cards, ...rows, ofKind("router")].filter((row) => row.length > 0);
  }

  layOut(folding: Folding, { width, height }: Room): Layout {
    const rows = this.rows.map((things) => fold(things, this.groups, folding));
    const longest = Math.max(...rows.map((units) => units.length));
    const span = Math.min(width - 2 * margin.side, longest * widestSpacing);
    const roomForNames = (count = 0) => (span / count > 130 ? 0 : margin.slantedName);
    const top = margin.top + roomForNames(rows.at(-1)?.length);
    const bottom = height - margin.top - roomForNames(rows[0]?.length);
    const step = Math.min((bottom - top) / Math.max(rows.length - 1, 1), 240);
    rows.forEach((units, level) => {
      nameUnits(units);
      units.forEach((unit, place) => {
        unit.spacing = span / units.length;
        unit.x = (width - span) / 2 + unit.spacing * (place + 0.5);
        unit.y = (top + bottom + step * (rows.length - 1)) / 2 - level * step;
      });
    });

    // A bundle within a row is an arc above it.
    const layout = cableUp(this.fabric, rows.flat(), (from, to) => {
      const rise = from.y === to.y ? Math.min((to.x - from.x) * 0.3, 110) : 0;
      return [
        "M",
        from.x,
        from.y,
        "Q",
        (from.x + to.x) / 2,
        (from.y + to.y) / 2 - rise,
        to.x,
        to.y,
      ];
    });
    return { ...layout, rows };
  }

  /** Returns the switches with each part's together. */
  private foldRow(switches: Thing[], parts: Thing[][]): Thing[] {
    const ordered = parts.flat();
    if (switches.length > longestRow) {
      const size = Math.ceil(switches.length / parts.length);
      const folded =
        parts.length > 1 && parts.length <= longestRow
          ? parts
          : cutEvenly(
              ordered,
              parts.length > 1
                ? size * Math.ceil(parts.length / longestRow)
                : Math.ceil(Math.sqrt(size)),
            );
      for (const part of folded) {
        part.forEach((each) => this.groups.set(each, [`switches from ${part[0]?.name ?? ""}`]));
      }
    }
    return ordered;
  }

  /** A host's group is within its leaf's, so that opening a pod opens its hosts by leaf. */
  private foldHosts(hosts: Thing[], leaves: Thing[], units: Thing[][]): Thing[] {
    const places = new Map(leaves.map((leaf, place) => [leaf, place]));
    const firstOf = new Map(units.flatMap((unit) => unit.map((leaf) => [leaf, unit[0]])));
    const leafOf = (host: Thing) => {
      const near = [...host.neighbours].flatMap((each) =>
        each.tier === 0 ? [...each.neighbours] : each,
      );
      return near.map((each) => firstOf.get(each)).find((leaf) => leaf !== undefined);
    };
    const placed = hosts.map((host) => {
      const leaf = leafOf(host);
      if (hosts.length > longestRow) {
        this.groups.set(host, [
          ...((leaf && this.groups.get(leaf)) ?? []),
          `hosts of ${leaf?.name ?? ""}`,
        ]);
      }
      return { host, place: (leaf && places.get(leaf)) ?? leaves.length };
    });
    return placed.sort((a, b) => a.place - b.place).map(({ host }) => host);
  }
}
