// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Recognises a torus or a dragonfly by its cabling, and says where its switches go.
import { byName, type Thing } from "./fabric";
import { components, type Point, type Room } from "./units";

export interface Shape {
  /** For each switch: where it is, which way its hosts lie, and the group that it folds into. */
  spots: Map<Thing, Point & { hostAngle: number; group: string }>;
  /** The distance between neighbours. */
  spacing: number;
  /** Whether a cable between them closes a ring, and so must go round the others. */
  wraps: (one: Thing, other: Thing) => boolean;
  regions: (Point & { radius: number })[];
}

export type Cable = [Thing, Thing];

const margin = 56;

function coordinatesOf(index: number, [x = 1, y = 1]: number[]): number[] {
  return [index % x, Math.floor(index / x) % y, Math.floor(index / x / y)];
}

/** The lengths of up to three rings, if nearly all the cables fit them with the switches in this order. */
function ringsOf(switches: Thing[], cables: Cable[]): number[] | undefined {
  const indexes = new Map(switches.map((each, index) => [each, index]));
  const divisors = (whole: number) =>
    Array.from({ length: whole }, (_, less) => whole - less).filter((each) => whole % each === 0);
  const candidates = divisors(switches.length).flatMap((x) =>
    divisors(switches.length / x).map((y) => [x, y, switches.length / x / y]),
  );
  return candidates.find((rings) => {
    const each = rings.reduce((sum, ring) => sum + Math.min(ring - 1, 2) / 2, 0);
    const fits = (cable: Cable) => {
      const [a = [], b = []] = cable.map((end) => coordinatesOf(indexes.get(end) ?? 0, rings));
      const steps = rings.map((ring, axis) => {
        const apart = Math.abs((a[axis] ?? 0) - (b[axis] ?? 0));
        return Math.min(apart, ring - apart);
      });
      return steps.reduce((sum, step) => sum + step) === 1;
    };
    const expected = each * switches.length;
    return (
      Math.abs(expected - cables.length) <= 0.15 * expected &&
      cables.filter(fits).length >= 0.95 * cables.length
    );
  });
}

function onEllipse({ width, height }: Room, inset: number, angle: number): Point {
  return {
    x: width / 2 + (width / 2 - inset) * Math.cos(angle),
    y: height / 2 + (height / 2 - inset) * Math.sin(angle),
  };
}

/** The angles that cut an ellipse into arcs of equal length, from its top. */
function evenAngles(room: Room, inset: number, count: number): { angles: number[]; arc: number } {
  const steps = 64 * count;
  const angleAt = (step: number) => 2 * Math.PI * (step / steps - 0.25);
  const lengths = [0];
  for (let step = 1; step <= steps; step++) {
    const [a, b] = [
      onEllipse(room, inset, angleAt(step - 1)),
      onEllipse(room, inset, angleAt(step)),
    ];
    lengths.push((lengths[step - 1] ?? 0) + Math.hypot(a.x - b.x, a.y - b.y));
  }
  const arc = (lengths[steps] ?? 0) / count;
  const starts = (length: number, step: number) =>
    step === 0 ||
    (step < steps && Math.floor(length / arc) > Math.floor((lengths[step - 1] ?? 0) / arc));
  return {
    angles: lengths.flatMap((length, step) => (starts(length, step) ? angleAt(step) : [])),
    arc,
  };
}

function ring(switches: Thing[], room: Room, mostUnits: number): Shape {
  const inset = 1.5 * margin;
  const { angles, arc } = evenAngles(room, inset, switches.length);
  const size = Math.ceil((4 * switches.length) / mostUnits);
  const spots = switches.map((each, index) => {
    const hostAngle = angles[index] ?? 0;
    const group = String(Math.floor(index / size));
    return [each, { ...onEllipse(room, inset, hostAngle), hostAngle, group }] as const;
  });
  return { spots: new Map(spots), spacing: arc, wraps: () => false, regions: [] };
}

/** A grid of X by Y. Each step along Z goes a part of the way to the next crossing, diagonally. */
function grid(switches: Thing[], rings: number[], room: Room, mostUnits: number): Shape {
  const [columns = 1, rows = 1, planes = 1] = rings;
  const depth = planes > 1 ? (0.8 * (planes - 1)) / planes : 0;
  const across = Math.min((room.width - 2 * margin) / (columns - 1 + depth), 240);
  const down = Math.min((room.height - 1.3 * margin) / (rows - 1 + depth), 200);
  const block = Math.ceil(((3 * switches.length) / mostUnits) ** (planes > 1 ? 1 / 3 : 1 / 2));
  const places = new Map(switches.map((each, index) => [each, coordinatesOf(index, rings)]));
  const spots = [...places].map(([each, [x = 0, y = 0, z = 0]]) => {
    const slant = (0.8 * z) / planes;
    const spot = {
      // The names are on the right.
      x: room.width / 2 - margin / 3 + across * (x + slant - (columns - 1 + depth) / 2),
      y: room.height / 2 + down * (y + slant - (rows - 1 + depth) / 2),
      hostAngle: 0.75 * Math.PI,
      group: [x, y, z].map((step) => Math.floor(step / block)).join(),
    };
    return [each, spot] as const;
  });
  return {
    spots: new Map(spots),
    spacing: planes > 1 ? (0.8 * Math.hypot(across, down)) / planes : Math.min(across, down),
    wraps: (one, other) =>
      (places.get(one) ?? []).some(
        (step, axis) => Math.abs(step - (places.get(other)?.[axis] ?? 0)) > 1,
      ),
    regions: [],
  };
}

/** The switches of a group are all cabled together, so each two have many neighbours in common. */
function groupsOf(switches: Thing[], cables: Cable[]): Thing[][] {
  const common = ([a, b]: Cable) =>
    [...a.neighbours].filter((each) => each.kind === "switch" && b.neighbours.has(each)).length;
  const counts = cables.map(common).sort((a, b) => a - b);
  const least = Math.max(0.7 * (counts[Math.floor(0.8 * counts.length)] ?? 0), 1);
  return components(switches, (one) =>
    [...one.neighbours].filter((other) => other.kind === "switch" && common([one, other]) >= least),
  );
}

/** A ring of rings. */
function dragonfly(groups: Thing[][], room: Room): Shape {
  const arc = evenAngles(room, 1.8 * margin, groups.length).arc;
  const radius = Math.min(0.22 * arc, 60);
  const inset = 1.7 * radius + 0.4 * margin;
  const { angles } = evenAngles(room, inset, groups.length);
  const centres = angles.map((angle) => onEllipse(room, inset, angle));
  const spots = groups.flatMap((members, index) =>
    members.map((each, place) => {
      const hostAngle = (2 * Math.PI * (place + 0.5)) / members.length;
      const { x = 0, y = 0 } = centres[index] ?? {};
      const spot = { x: x + radius * Math.cos(hostAngle), y: y + radius * Math.sin(hostAngle) };
      return [each, { ...spot, hostAngle, group: String(index) }] as const;
    }),
  );
  return {
    spots: new Map(spots),
    spacing: 2 * radius * Math.sin(Math.PI / Math.max(...groups.map((each) => each.length))),
    wraps: () => false,
    regions: centres.map((centre) => ({ ...centre, radius: 1.85 * radius })),
  };
}

/** Nothing if the switches make neither. No more than `mostUnits` groups are made of a torus. */
export function shapeOf(
  switches: Thing[],
  cables: Cable[],
  room: Room,
  mostUnits: number,
): Shape | undefined {
  for (const ordered of [switches, [...switches].sort(byName)]) {
    const rings = ringsOf(ordered, cables)?.filter((length) => length > 1);
    if (rings !== undefined) {
      return rings.length > 1
        ? grid(ordered, rings, room, mostUnits)
        : ring(ordered, room, mostUnits);
    }
  }
  const groups = groupsOf(switches, cables);
  if (groups.length === 1) {
    return ring(switches, room, mostUnits);
  }
  return 2.5 * groups.length <= switches.length ? dragonfly(groups, room) : undefined;
}
