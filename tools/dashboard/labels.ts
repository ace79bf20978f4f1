// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Where units and their names go on the screen. Both keep their size at any zoom, and a name that
// would cover something is left out until zooming makes room for it.
import type { Layout, Point, Room, Unit } from "./units";

export interface Zoom extends Point {
  k: number;
}

export interface Label extends Point {
  anchor: "start" | "middle" | "end";
  isSlanted?: boolean;
}

export interface Glyph extends Point {
  unit: Unit;
  width: number;
  height: number;
  label?: Label;
}

/** As in style.css. */
const font = "11px system-ui, sans-serif";
const lineHeight = 13;
/** The spacing at which a row's slanted names clear each other. */
export const leastSpacing = 13;

const ruler = document.createElement("canvas").getContext("2d");
function widthOf(text: string): number {
  Object.assign(ruler ?? {}, { font });
  return 1.08 * (ruler?.measureText(text).width ?? 0); // it may be bold
}

function glyphOf(unit: Unit, zoom: Zoom, isInRow: boolean): Glyph {
  const share = isInRow ? 0.78 : unit.kind === "host" ? 0.75 : 0.36;
  const width = Math.min(unit.spacing * zoom.k * share, isInRow ? 46 : 30);
  return {
    unit,
    x: unit.x * zoom.k + zoom.x,
    y: isInRow ? unit.y : unit.y * zoom.k + zoom.y,
    width,
    height: Math.max(width * 0.6, isInRow ? 14 : 0),
  };
}

/** Names are level if all fit, and otherwise slanted. The `favoured` get theirs first. */
function labelRow(
  glyphs: Glyph[],
  spacing: number,
  isTop: boolean,
  favoured: (unit: Unit) => boolean,
): void {
  const isSlanted = glyphs.some(({ unit }) => widthOf(unit.label) + 4 > spacing);
  const taken: number[] = [];
  for (const glyph of [...glyphs.filter(({ unit }) => favoured(unit)), ...glyphs]) {
    if (taken.every((x) => Math.abs(x - glyph.x) >= leastSpacing)) {
      taken.push(glyph.x);
      const y = (glyph.height / 2 + (isSlanted ? 6 : 10)) * (isTop ? -1 : 1);
      glyph.label = { x: 0, y, isSlanted, anchor: !isSlanted ? "middle" : isTop ? "start" : "end" };
    }
  }
}

type Box = [left: number, top: number, right: number, bottom: number];

/** Each name takes the first side of its unit that is free. */
function labelMesh(glyphs: Glyph[], wanted: Glyph[], room: Room): void {
  const taken = glyphs.map(({ x, y, width, height }): Box => [
    x - width / 2,
    y - height / 2,
    x + width / 2,
    y + height / 2,
  ]);
  const isFree = ([left, top, right, bottom]: Box) =>
    left >= 0 &&
    top >= 0 &&
    right <= room.width &&
    bottom <= room.height &&
    taken.every(
      (other) => left >= other[2] || right <= other[0] || top >= other[3] || bottom <= other[1],
    );
  for (const glyph of new Set(wanted)) {
    const length = widthOf(glyph.unit.label);
    const [side, end] = [glyph.width / 2 + 3, glyph.height / 2 + lineHeight / 2 + 1];
    const sides: Label[] = [
      { x: 4, y: -end, anchor: "start" },
      { x: side, y: 0, anchor: "start" },
      { x: -side, y: 0, anchor: "end" },
      { x: -4, y: -end, anchor: "end" },
      { x: 4, y: end, anchor: "start" },
      { x: -4, y: end, anchor: "end" },
    ];
    for (const label of sides) {
      const left = glyph.x + label.x - (label.anchor === "end" ? length : 0);
      const top = glyph.y + label.y - lineHeight / 2;
      const box: Box = [left, top, left + length, top + lineHeight];
      if (isFree(box)) {
        taken.push(box);
        glyph.label = label;
        break;
      }
    }
  }
}

export function glyphsOf(
  layout: Layout,
  zoom: Zoom,
  room: Room,
  favoured: (unit: Unit) => boolean,
): Glyph[] {
  const isInView = ({ x, y }: Point) =>
    x > -100 && y > -100 && x < room.width + 100 && y < room.height + 100;
  if (layout.rows !== undefined) {
    return layout.rows.flatMap((units, level, rows) => {
      const glyphs = units.map((unit) => glyphOf(unit, zoom, true));
      const spacing = (units[0]?.spacing ?? 0) * zoom.k;
      labelRow(glyphs.filter(isInView), spacing, level > 0 && level === rows.length - 1, favoured);
      return glyphs;
    });
  }
  const glyphs = layout.units.map((unit) => glyphOf(unit, zoom, false));
  const shown = glyphs.filter(isInView);
  const hosts = shown.filter(({ unit }) => unit.kind === "host");
  const wanted = [
    ...shown.filter(({ unit }) => favoured(unit)),
    ...shown.filter(({ unit }) => unit.kind !== "host"),
    ...(hosts.length <= 40 ? hosts : []),
  ];
  labelMesh(shown, wanted, room);
  return glyphs;
}
