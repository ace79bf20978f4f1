// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Where the map's units and bundles of cables go: a row for each tier, with the hosts at the bottom.
import type { Link } from "./api";
import type { Fabric } from "./fabric";
import type { Unit, View } from "./folding";

export interface Placed extends Unit {
  x: number;
  y: number;
  /** The distance to its neighbours in the row. */
  spacing: number;
  size: number;
  /** Whether none of its links is Active. */
  isCutOff: boolean;
}

/** All the links between two units. */
export interface Bundle {
  id: string;
  from: Placed;
  to: Placed;
  links: Link[];
}

export interface Layout {
  rows: Placed[][];
  bundles: Bundle[];
  width: number;
  height: number;
}

const closest = 22;
const farthest = 240;
const margin = { side: 36, top: 105, bottom: 115 };

export function layOut(
  fabric: Fabric,
  view: View,
  room: { width: number; height: number },
): Layout {
  const filled = view.rows.filter((units) => units.length > 0);
  const longest = Math.max(...filled.map((units) => units.length));
  const width = Math.max(room.width, longest * closest + 2 * margin.side);
  const height = room.height * Math.min(width / room.width, 1.6);
  const span = Math.min(width - 2 * margin.side, longest * farthest);
  const step = Math.min(
    (height - margin.top - margin.bottom) / Math.max(filled.length - 1, 1),
    340,
  );
  const bottom = (height + margin.top - margin.bottom + step * (filled.length - 1)) / 2;

  const placed = new Map<Unit, Placed>();
  const rows = filled.map((units, level) =>
    units.map((unit, place) => {
      const spacing = span / units.length;
      const x = (width - span) / 2 + spacing * (place + 0.5);
      const size = Math.min(spacing * 0.7, 48);
      const spot = { ...unit, x, y: bottom - level * step, spacing, size, isCutOff: true };
      placed.set(unit, spot);
      return spot;
    }),
  );
  const placeOf = (node: number) => {
    const unit = view.unitOf[node];
    return unit && placed.get(unit);
  };
  return { rows, bundles: bundle(fabric.links, placeOf), width, height };
}

function bundle(links: Link[], placeOf: (node: number) => Placed | undefined): Bundle[] {
  const bundles = new Map<string, Bundle>();
  for (const link of links) {
    const a = placeOf(link.a[0]);
    const b = placeOf(link.b[0]);
    if (a === undefined || b === undefined) {
      continue;
    }
    if (link.state === "Active") {
      a.isCutOff = b.isCutOff = false;
    }
    const [from, to] = a.y < b.y || (a.y === b.y && a.x < b.x) ? [a, b] : [b, a];
    const id = `${from.id} to ${to.id}`;
    const known = bundles.get(id) ?? { id, from, to, links: [] };
    known.links.push(link);
    if (a !== b) {
      bundles.set(id, known);
    }
  }
  return [...bundles.values()];
}

/** The bundle's SVG path. A bundle between units of one row is drawn as an arc above the row. */
export function pathOf({ from, to }: Bundle): string {
  const rise = from.y === to.y ? Math.min((to.x - from.x) * 0.4, 150) : 0;
  return [
    "M",
    from.x,
    from.y,
    "Q",
    (from.x + to.x) / 2,
    (from.y + to.y) / 2 - rise,
    to.x,
    to.y,
  ].join(" ");
}
