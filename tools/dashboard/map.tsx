// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The map: draws a layout, and lets the pointer and the keyboard move about in it.
import { event as d3Event, select } from "d3-selection";
import { zoom, zoomIdentity, type D3ZoomEvent } from "d3-zoom";
import { Component, h } from "preact";
import type { Link } from "./api";
import { colourOf, type Heat } from "./colours";
import type { Fabric, Thing } from "./fabric";
import { glyphsOf, leastSpacing, type Glyph, type Zoom } from "./labels";
import { rangeOf } from "./names";
import { inspect, state, update } from "./store";
import type { Bundle, Layout, Room, Unit } from "./units";
import { classes, Memo } from "./widgets";
import { counted } from "./words";

/** What the map highlights. */
export interface Marks {
  chosen?: Thing;
  /** That of the chosen port. */
  link?: Link;
  route: ReadonlySet<Link>;
  onRoute: ReadonlySet<Thing>;
  /** Those of the partition that is open, or that are at work in a replay. */
  members: ReadonlySet<Thing>;
  /** A replay's flows. */
  flows: [Thing, Thing][];
}

interface Properties {
  fabric: Fabric;
  layout: Layout;
  room: Room;
  heat: Heat;
  marks: Marks;
  resets: number;
}

const mostFlows = 300;
const directions: Record<string, [right: number, down: number]> = {
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
};

function describeUnit({ things, kind, brokenWithin }: Unit): string {
  const [first, last] = rangeOf(things);
  const many = kind === "switch" ? "switches" : `${kind}s`;
  const name =
    things.length > 1 ? `${counted(things.length, kind, many)}, ${first} to ${last}` : first;
  return brokenWithin > 0 ? `${name}; ${counted(brokenWithin, "cable")} within not Active` : name;
}

function describeBundle(fabric: Fabric, { links }: Bundle): string {
  const [first] = links;
  const broken = links.filter(({ state }) => state !== "Active").length;
  if (first && links.length === 1) {
    const mode = first.is_ethernet && first.mode !== null ? "Ethernet" : first.mode;
    return `${fabric.nameOf(first.a)} to ${fabric.nameOf(first.b)}, ${mode ?? "down"}`;
  }
  return counted(links.length, "cable") + (broken > 0 ? `, ${String(broken)} not Active` : "");
}

/** Whether so many cables cross that each must be faint. */
function isDense({ rows, bundles }: Layout): boolean {
  return bundles.length > (rows ? 150 : 500);
}

function nodesOf({ things }: Unit): number[] {
  return things.flatMap(({ nodes }) => nodes);
}

function chooseBundle(fabric: Fabric, { from, to, links }: Bundle): void {
  const [only] = fabric.linksBetween(nodesOf(from), nodesOf(to));
  if (only && links.length === 1) {
    inspect(fabric.nameOf(only[0]));
  } else {
    const title = `${from.label} \u2194 ${to.label}`;
    update({
      subject: { kind: "cables", title, from: nodesOf(from), to: nodesOf(to) },
      tab: "Details",
    });
  }
}

function drawBundles({ fabric, layout, heat, marks }: Properties): JSX.Element {
  const thin = isDense(layout) ? 0.9 : 1.5;
  const drawn = layout.bundles.map((bundle, index) => {
    const share = heat.shares[index];
    const flags = {
      bundle: true,
      ethernet: bundle.links.every((link) => link.is_ethernet),
      hot: (share ?? 0) > 0.6,
      broken: bundle.links.some((link) => link.state !== "Active"),
      lit: bundle.links.some((link) => marks.route.has(link)),
      marked: marks.link !== undefined && bundle.links.includes(marks.link),
    };
    const style = {
      stroke: share === undefined ? "" : colourOf(share),
      strokeWidth: String(thin * (1 + 1.2 * (share ?? 0))),
    };
    const draw = () => (
      <g
        class={classes(flags)}
        onClick={() => {
          chooseBundle(fabric, bundle);
        }}
      >
        <title>{describeBundle(fabric, bundle)}</title>
        <path class="grip" d={bundle.path} />
        <path class="cable" d={bundle.path} style={style} />
      </g>
    );
    const element = <Memo key={bundle.id} given={[bundle, share, classes(flags)]} draw={draw} />;
    return { element, isOnTop: flags.broken || flags.lit || flags.marked };
  });
  return (
    <g>
      {layout.regions.map(({ x, y, radius }) => (
        <circle class="region" cx={x} cy={y} r={radius} />
      ))}
      <g>{drawn.filter(({ isOnTop }) => !isOnTop).map(({ element }) => element)}</g>
      <g>{drawn.filter(({ isOnTop }) => isOnTop).map(({ element }) => element)}</g>
    </g>
  );
}

/** An arc for each two units that have a flow between them. */
function drawFlows({ layout, marks }: Properties): JSX.Element {
  const paths = marks.flows.flatMap(([one, other]) => {
    const [a, b] = [layout.unitOf.get(one), layout.unitOf.get(other)];
    return a && b && a !== b
      ? [
          "M",
          a.x,
          a.y,
          "Q",
          (a.x + b.x) / 2,
          (a.y + b.y) / 2 - Math.abs(a.x - b.x) / 4,
          b.x,
          b.y,
        ].join(" ")
      : [];
  });
  return <path class="flows" d={[...new Set(paths)].slice(0, mostFlows).join(" ")} />;
}

function drawBody({ unit, width, height }: Glyph): JSX.Element[] {
  const box = {
    x: -width / 2,
    y: -height / 2,
    width,
    height,
    rx: width * (unit.kind === "host" ? 0.22 : 0.06),
  };
  const isGroup = unit.things.length > 1;
  return [
    isGroup && <rect class="shadow" transform="translate(2 -2)" {...box} />,
    unit.kind === "router" ? (
      <circle class="body" r={height / 2} />
    ) : (
      <rect class="body" {...box} />
    ),
    unit.kind === "router" && <text class="count">R</text>,
    isGroup && width >= 7 * String(unit.things.length).length + 1 && (
      <text class="count">{String(unit.things.length)}</text>
    ),
    unit.brokenWithin > 0 && <circle class="alarm" cx={width / 2} cy={-height / 2} r={5} />,
  ].filter((each): each is JSX.Element => each !== false);
}

export class FabricMap extends Component<Properties, object> {
  private view: Zoom = zoomIdentity;
  /** The unit that has this thing is where Tab enters the map. */
  private stop?: string;
  /** Set while the map is to move to that unit, and perhaps give it the focus. */
  private approach?: "show" | "focus";
  private readonly zoom = zoom<Element, unknown>()
    .scaleExtent([1, 64])
    .on("zoom", () => {
      this.view = (d3Event as D3ZoomEvent<Element, unknown>).transform;
      update();
    });

  override componentDidMount(): void {
    select<Element, unknown>(this.base).call(this.zoom).on("dblclick.zoom", null);
  }

  override componentWillReceiveProps({ marks, resets, room }: Properties): void {
    this.zoom.translateExtent([
      [0, 0],
      [room.width, room.height],
    ]);
    if (marks.chosen && marks.chosen.name !== this.props.marks.chosen?.name) {
      this.stop = marks.chosen.name;
      this.approach ??= "show";
    }
    if (resets !== this.props.resets) {
      this.zoom.transform(select<Element, unknown>(this.base), zoomIdentity);
    }
  }

  override componentDidUpdate(): void {
    const { approach } = this;
    const unit = this.stopUnit();
    this.approach = undefined;
    if (approach === undefined || unit === undefined) {
      return;
    }
    const svg = select<Element, unknown>(this.base);
    const { width, height } = this.props.room;
    const needed =
      (this.props.layout.rows ? leastSpacing + 1 : unit.kind === "host" ? 10 : 36) / unit.spacing;
    const [x, y] = [unit.x * this.view.k + this.view.x, unit.y * this.view.k + this.view.y];
    if (
      needed > this.view.k ||
      x < 0 ||
      x > width ||
      (!this.props.layout.rows && (y < 0 || y > height))
    ) {
      this.zoom.scaleTo(svg, Math.max(needed, this.view.k));
      this.zoom.translateTo(svg, unit.x, unit.y);
    }
    if (approach === "focus") {
      this.base.querySelector<SVGElement>('[tabindex="0"]')?.focus();
    }
  }

  render(): JSX.Element {
    const { layout, room, heat, marks } = this.props;
    const { x, y, k } = this.view;
    const transform = layout.rows ? [k, 0, 0, 1, x, 0] : [k, 0, 0, k, x, y];
    const stop = this.stopUnit();
    return (
      <svg
        id="map"
        class={classes({ dense: isDense(layout), routing: marks.route.size > 0 })}
        role="group"
        aria-label="The fabric. Arrow keys move, and Enter chooses."
      >
        <g transform={`matrix(${transform.join(" ")})`}>
          <Memo given={[layout, heat, marks]} draw={() => drawBundles(this.props)} />
          {drawFlows(this.props)}
        </g>
        <Memo given={[layout, marks, this.view, room, stop]} draw={() => this.drawUnits(stop)} />
      </svg>
    );
  }

  private stopUnit(): Unit | undefined {
    const { units } = this.props.layout;
    return units.find(({ things }) => things.some(({ name }) => name === this.stop)) ?? units[0];
  }

  private drawUnits(stop?: Unit): JSX.Element {
    const { layout, room, marks } = this.props;
    const has = (unit: Unit, things: ReadonlySet<Thing>) =>
      things.size > 0 && unit.things.some((each) => things.has(each));
    const isChosen = ({ things }: Unit) => things.length === 1 && things[0] === marks.chosen;
    const glyphs = glyphsOf(
      layout,
      this.view,
      room,
      (unit) => isChosen(unit) || has(unit, marks.onRoute),
    );
    return (
      <g>
        {glyphs.map((glyph) => {
          const { unit, label } = glyph;
          const flags = {
            [`unit ${unit.kind}`]: true,
            group: unit.things.length > 1,
            broken: unit.isCutOff || unit.brokenWithin > 0,
            chosen: isChosen(unit),
            lit: has(unit, marks.onRoute),
            member: has(unit, marks.members),
          };
          return (
            <g
              key={unit.id}
              class={classes(flags)}
              role="button"
              transform={`translate(${String(glyph.x)} ${String(glyph.y)})`}
              onClick={() => {
                this.choose(unit);
              }}
              onKeyDown={(event) => {
                this.takeKey(unit, event);
              }}
              {...{ tabindex: unit === stop ? 0 : -1 }}
            >
              <title>{describeUnit(unit)}</title>
              {drawBody(glyph)}
              {label && (
                <text
                  class="name"
                  text-anchor={label.anchor}
                  transform={`translate(${String(label.x)} ${String(label.y)}) rotate(${label.isSlanted ? "-65" : "0"})`}
                >
                  {unit.label}
                </text>
              )}
            </g>
          );
        })}
      </g>
    );
  }

  private goTo(unit?: Unit): void {
    this.stop = unit?.things[0]?.name ?? this.stop;
    this.approach = "focus";
    update();
  }

  private choose(unit: Unit): void {
    const [thing] = unit.things;
    this.goTo(unit);
    if (unit.opener !== undefined) {
      update({ opened: new Set(state.opened).add(unit.opener) });
    } else if (thing && thing.nodes.length > 1) {
      update({ subject: { kind: "cables", title: thing.name, from: thing.nodes }, tab: "Details" });
    } else if (thing) {
      inspect(thing.name);
    }
  }

  private takeKey(unit: Unit, event: KeyboardEvent): void {
    const svg = select<Element, unknown>(this.base);
    const direction = directions[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) {
      return;
    }
    if (direction !== undefined) {
      // The nearest unit that way, where going sideways counts for more.
      const [right, down] = direction;
      const weight = this.props.layout.rows ? (down === 0 ? 1000 : 0.1) : 2;
      const ahead = (other: Unit) => (other.x - unit.x) * right + (other.y - unit.y) * down;
      const cost = (other: Unit) =>
        ahead(other) + weight * Math.abs((other.x - unit.x) * down + (other.y - unit.y) * right);
      const others = this.props.layout.units.filter((other) => ahead(other) > 0.01);
      this.goTo(others.sort((a, b) => cost(a) - cost(b))[0]);
    } else if (event.key === "Enter" || event.key === " ") {
      this.choose(unit);
    } else if (event.key === "+" || event.key === "-") {
      this.zoom.scaleBy(svg, event.key === "+" ? 1.4 : 1 / 1.4);
    } else if (event.key === "0") {
      this.zoom.transform(svg, zoomIdentity);
    } else {
      return;
    }
    event.preventDefault();
  }
}
