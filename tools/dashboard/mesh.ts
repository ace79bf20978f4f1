// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Lays out a fabric that has no tiers. A torus and a dragonfly get their usual shapes, and anything
// else is left to D3's simulation of forces, which also finds room for the hosts.
import { forceCollide, forceLink, forceManyBody, forceSimulation, forceX, forceY } from "d3-force";
import type { Fabric, Thing } from "./fabric";
import { nameUnits } from "./names";
import { shapeOf, type Cable, type Shape } from "./shapes";
import {
  cableUp,
  components,
  fold,
  type Folding,
  type Groups,
  type Layout,
  type Point,
  type Room,
  type Unit,
} from "./units";

const mostSwitches = 160;
const mostHosts = 160;
const margin = 60;

function cablesAmong(switches: Thing[]): Cable[] {
  return switches.flatMap((one) =>
    [...one.neighbours]
      .filter((other) => other.kind === "switch" && other.tier > 0 && one.name < other.name)
      .map((other): Cable => [one, other]),
  );
}

function switchesOf(fabric: Fabric): Thing[] {
  return fabric.things.filter(({ kind, tier }) => kind === "switch" && tier > 0);
}

/** Whether many of the cables between switches stay within a tier. */
export function isMesh(fabric: Fabric): boolean {
  const cables = cablesAmong(switchesOf(fabric));
  const within = cables.filter(([a, b]) => a.tier === b.tier).length;
  return within > 2 && 3 * within > cables.length;
}

/** Cables pull switches together, and all push each other apart. */
function shapeByForces(switches: Thing[], cables: Cable[], room: Room): Shape {
  const points = new Map(switches.map((each) => [each, {} as Point]));
  const nodes = [...points.values()];
  const links = cables.map(([a, b]) => ({
    source: points.get(a) as Point,
    target: points.get(b) as Point,
  }));
  forceSimulation(nodes)
    .force("cables", forceLink(links).iterations(2))
    .force("apart", forceManyBody().strength(-120))
    .force("x", forceX().strength(0.02))
    .force("y", forceY().strength(0.02))
    .stop()
    .tick(nodes.length > 1000 ? 60 : 300);

  for (const [axis, length] of [
    ["x", room.width],
    ["y", room.height],
  ] as const) {
    const least = nodes.reduce((found, node) => Math.min(found, node[axis]), Infinity);
    const most = nodes.reduce((found, node) => Math.max(found, node[axis]), least + 1);
    nodes.forEach(
      (node) =>
        (node[axis] = margin + ((length - 2 * margin) * (node[axis] - least)) / (most - least)),
    );
  }
  const cell = Math.sqrt((room.width * room.height) / (mostSwitches / 3));
  const spots = [...points].map(([each, { x, y }]) => {
    const hostAngle = Math.atan2(y - room.height / 2, x - room.width / 2);
    return [
      each,
      { x, y, hostAngle, group: [x, y].map((at) => Math.floor(at / cell)).join() },
    ] as const;
  });
  const spacing = 0.6 * Math.sqrt((room.width * room.height) / nodes.length);
  return { spots: new Map(spots), spacing, wraps: () => false, regions: [] };
}

function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export class Mesh {
  private readonly switches: Thing[];
  private readonly shape: Shape;
  private readonly groups: Groups = new Map();
  /** The switch that each other thing is drawn beside, if it has any. */
  private readonly homes = new Map<Thing, Thing | undefined>();

  constructor(
    private readonly fabric: Fabric,
    room: Room,
  ) {
    this.switches = switchesOf(fabric);
    const cables = cablesAmong(this.switches);
    this.shape =
      shapeOf(this.switches, cables, room, mostSwitches) ??
      shapeByForces(this.switches, cables, room);
    for (const [each, { group }] of this.switches.length > mostSwitches ? this.shape.spots : []) {
      this.groups.set(each, [`switches ${group}`]);
    }

    const isOther = (thing: Thing) => !this.shape.spots.has(thing);
    const others = fabric.things.filter(isOther);
    for (const part of components(others, (thing) => [...thing.neighbours].filter(isOther))) {
      const home = part.flatMap((thing) => [...thing.neighbours]).find((each) => !isOther(each));
      for (const thing of part) {
        this.homes.set(thing, home);
        if (thing.kind === "host" && (others.length > mostHosts || this.groups.size > 0)) {
          const outer = (home && this.groups.get(home)) ?? [];
          this.groups.set(thing, [...outer, `hosts of ${home?.name ?? ""}`]);
        }
      }
    }
  }

  layOut(folding: Folding): Layout {
    const { spots, wraps, regions } = this.shape;
    const switches = fold(this.switches, this.groups, folding);
    for (const unit of switches) {
      const own = unit.things.flatMap((thing) => spots.get(thing) ?? []);
      unit.x = mean(own.map(({ x }) => x));
      unit.y = mean(own.map(({ y }) => y));
      unit.spacing = this.shape.spacing * Math.sqrt(own.length);
    }
    const others = fold([...this.homes.keys()], this.groups, folding);
    this.placeBeside(switches, others);
    nameUnits(switches);
    nameUnits(others);

    const layout = cableUp(this.fabric, [...switches, ...others], (from, to) => {
      const closesRing =
        [from, to].every(({ kind }) => kind === "switch") &&
        from.things.some((one) =>
          to.things.some((other) => one.neighbours.has(other) && wraps(one, other)),
        );
      if (!closesRing) {
        return ["M", from.x, from.y, "L", to.x, to.y];
      }
      // It turns back at each end, and runs beside the rest of its ring.
      const radius = Math.min(from.spacing / 14, 6);
      const scale = (2 * radius) / Math.hypot(to.x - from.x, to.y - from.y);
      const [dx, dy] = [(from.y - to.y) * scale, (to.x - from.x) * scale];
      const turn = ["a", radius, radius, 0, 0, 0];
      return [
        "M",
        from.x,
        from.y,
        "l",
        -2 * dy,
        2 * dx,
        ...turn,
        dx,
        dy,
        "L",
        to.x + dx + 2 * dy,
        to.y + dy - 2 * dx,
        ...turn,
        -dx,
        -dy,
        "L",
        to.x,
        to.y,
      ];
    });
    return { ...layout, regions };
  }

  /** Each is drawn to a spot beside its switch, and they push each other aside. */
  private placeBeside(switches: Unit[], others: Unit[]): void {
    const unitOf = new Map(switches.flatMap((unit) => unit.things.map((thing) => [thing, unit])));
    const bodies = others.map((unit, index) => {
      const home = unit.things[0] && this.homes.get(unit.things[0]);
      const { x = margin, y = margin, spacing = 60 } = (home && unitOf.get(home)) ?? {};
      const angle = (home && this.shape.spots.get(home)?.hostAngle) ?? 0;
      const reach = Math.min(spacing * 0.45, 34);
      const goal = { x: x + reach * Math.cos(angle), y: y + reach * Math.sin(angle) };
      unit.spacing = Math.min(spacing * (unit.things.length > 1 ? 0.6 : 0.3), 34);
      // Those of one switch start a little apart, across the way to it.
      const aside = ((index % 7) - 3) / 10;
      return {
        unit,
        goal,
        x: goal.x - aside * Math.sin(angle),
        y: goal.y + aside * Math.cos(angle),
        radius: unit.spacing * 0.42,
      };
    });
    const fixed = switches.map((unit) => ({
      goal: unit,
      fx: unit.x,
      fy: unit.y,
      x: unit.x,
      y: unit.y,
      radius: Math.min(unit.spacing * 0.2, 14),
    }));
    type Body = Point & { goal: Point; radius: number };
    forceSimulation<Body>([...bodies, ...fixed])
      .force("x", forceX<Body>(({ goal }) => goal.x).strength(0.15))
      .force("y", forceY<Body>(({ goal }) => goal.y).strength(0.15))
      .force(
        "apart",
        forceCollide<Body>(({ radius }) => radius),
      )
      .stop()
      .tick(60);
    bodies.forEach(({ unit, x, y }) => Object.assign(unit, { x, y }));
  }
}
