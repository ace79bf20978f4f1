// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The map: draws a layout, colours it, and lets the pointer and the keyboard move about in it.
import { event as d3Event, select, type Selection } from "d3-selection";
import { zoom, zoomIdentity, zoomTransform, type D3ZoomEvent } from "d3-zoom";
import type { Link } from "./api";
import { colourOf, scale, type Measure } from "./colours";
import { findAs } from "./dom";
import type { Fabric } from "./fabric";
import { pathOf, type Bundle, type Layout, type Placed } from "./layout";
import { counted } from "./words";

/** What the map highlights. */
export interface Marks {
  chosen?: number;
  route: Set<Link>;
  /** The link of the selected port. */
  link?: Link;
  /** The member nodes of the partition that is open. */
  members: Set<number>;
}

interface Listener {
  chooseUnit(unit: Placed): void;
  chooseLinks(links: Link[]): void;
}

type Layer<Datum> = Selection<SVGGElement, Datum, SVGGElement, unknown>;

const directions: Record<string, [up: number, right: number]> = {
  ArrowUp: [1, 0],
  ArrowDown: [-1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

function nameOf(fabric: Fabric, unit: Placed): string {
  const first = fabric.nodes[unit.members[0] ?? -1]?.name ?? "";
  return unit.members.length === 1 ? first : `${first}\u2026`;
}

function describe(fabric: Fabric, unit: Placed): string {
  const kind = unit.tier === 0 ? "hosts" : "switches";
  return unit.members.length === 1
    ? nameOf(fabric, unit)
    : `${counted(unit.members.length, kind, kind)} from ${nameOf(fabric, unit)}`;
}

/** Labels are horizontal where there is room, and otherwise rotated by 60 degrees. */
function placeName(text: SVGTextElement, unit: Placed, name: string, isTop: boolean): void {
  const fits = unit.spacing > 64;
  const away = (unit.size * 0.3 + 10) * (isTop ? -1 : 1);
  select(text)
    .text(name.length > 16 ? `${name.slice(0, 7)}\u2026${name.slice(-8)}` : name)
    .attr("font-size", unit.spacing > 120 ? 14 : 11)
    .attr("text-anchor", fits ? "middle" : isTop ? "start" : "end")
    .attr("transform", `translate(0 ${String(away)}) rotate(${fits ? "0" : "-60"})`);
}

export class FabricMap {
  private readonly element = findAs("#map", SVGSVGElement);
  private readonly svg = select(this.element);
  private readonly scene = this.svg.append("g");
  private readonly bundleLayer = this.scene.append("g");
  private readonly unitLayer = this.scene.append("g");
  private bundles: Layer<Bundle> = this.bundleLayer.selectAll("g");
  private units: Layer<Placed> = this.unitLayer.selectAll("g");
  private layout: Layout = { rows: [], bundles: [], width: 1, height: 1 };
  private readonly zoom = zoom<SVGSVGElement, unknown>()
    .scaleExtent([0.05, 8])
    .on("zoom", () => {
      this.scene.attr(
        "transform",
        (d3Event as D3ZoomEvent<SVGSVGElement, unknown>).transform.toString(),
      );
    });

  constructor(private readonly listener: Listener) {
    this.svg.call(this.zoom).on("dblclick.zoom", null);
    this.element.addEventListener("keydown", (event) => {
      this.takeKey(event);
    });
  }

  get room(): { width: number; height: number } {
    return this.element.getBoundingClientRect();
  }

  draw(fabric: Fabric, layout: Layout): void {
    const hadFocus = this.element.contains(document.activeElement);
    const isResized = layout.width !== this.layout.width || layout.height !== this.layout.height;
    this.layout = layout;
    this.drawBundles(fabric);
    this.drawUnits(fabric);
    this.svg.classed("dense", layout.bundles.length > 150);
    if (isResized) {
      this.fit();
    }
    if (hadFocus && !this.element.contains(document.activeElement)) {
      this.units.filter('[tabindex="0"]').node()?.focus();
    }
  }

  colour(fabric: Fabric, measure: Measure): void {
    const valueOf = (link: Link) =>
      Math.max(fabric.doing(link.a)[measure], fabric.doing(link.b)[measure]);
    const shares = scale(
      measure,
      this.bundles
        .data()
        .map(({ links }) => links.reduce((most, link) => Math.max(most, valueOf(link)), 0)),
    );
    const thin = this.layout.bundles.length > 150 ? 0.8 : 2;
    this.bundles
      .classed("hot", (_, index) => (shares[index] ?? 0) > 0.6)
      .select(".cable")
      .style("stroke", (_, index) => {
        const share = shares[index];
        return share === undefined ? null : colourOf(share);
      })
      .style("stroke-width", (_, index) => thin * (1 + 1.2 * (shares[index] ?? 0)));
  }

  mark({ chosen, route, link, members }: Marks): void {
    const onRoute = new Set([...route].flatMap(({ a, b }) => [a[0], b[0]]));
    this.svg.classed("routing", route.size > 0);
    this.bundles
      .classed("lit", ({ links }) => links.some((each) => route.has(each)))
      .classed("marked", ({ links }) => link !== undefined && links.includes(link))
      .filter(".lit, .marked, .broken")
      .raise();
    this.units
      .classed("chosen", (unit) => unit.members.length === 1 && unit.members[0] === chosen)
      .classed("lit", (unit) => unit.members.some((node) => onRoute.has(node)))
      .classed("member", (unit) => unit.members.some((node) => members.has(node)));
  }

  fit(): void {
    const { width, height } = this.room;
    const factor = Math.max(width / this.layout.width, 0.3);
    const left = (width - this.layout.width * factor) / 2;
    const top = (height - this.layout.height * factor) / 2;
    this.zoom.transform(this.svg, zoomIdentity.translate(left, top).scale(factor));
  }

  /** Pans a node into view, and makes it the map's Tab stop. */
  approach(node: number): SVGGElement | null {
    const found = this.units.filter((unit) => unit.members.includes(node));
    for (const unit of found.data()) {
      this.units.attr("tabindex", (each) => (each === unit ? 0 : -1));
      const [x, y] = zoomTransform(this.element).apply([unit.x, unit.y]);
      if (x < 0 || x > this.room.width || y < 0 || y > this.room.height) {
        this.zoom.translateTo(this.svg, unit.x, unit.y);
      }
    }
    return found.node();
  }

  private drawBundles(fabric: Fabric): void {
    this.bundles = this.bundleLayer
      .selectAll<SVGGElement, Bundle>("g")
      .data(this.layout.bundles, ({ id }) => id)
      .join((enter) => {
        const group = enter.append("g").attr("class", "bundle");
        group.append("title");
        group.append("path").attr("class", "grip");
        group.append("path").attr("class", "cable");
        return group;
      })
      .classed("broken", ({ links }) => links.some((link) => link.state !== "Active"))
      .on("click", ({ links }) => {
        this.listener.chooseLinks(links);
      });
    this.bundles.select(".grip").attr("d", pathOf);
    this.bundles.select(".cable").attr("d", pathOf);
    this.bundles
      .select("title")
      .text(({ links: [first, ...others] }) =>
        first && others.length === 0
          ? `${fabric.nameOf(first.a)} to ${fabric.nameOf(first.b)}, ${first.mode ?? "down"}`
          : counted(others.length + 1, "cable"),
      );
  }

  private drawUnits(fabric: Fabric): void {
    const top = this.layout.rows.length > 1 ? this.layout.rows.at(-1)?.[0]?.y : undefined;
    this.units = this.unitLayer
      .selectAll<SVGGElement, Placed>("g")
      .data(this.layout.rows.flat(), ({ id }) => id)
      .join((enter) => {
        const group = enter
          .append("g")
          .attr("class", "unit")
          .attr("role", "button")
          .attr("tabindex", -1);
        group.append("title");
        group.append("rect").attr("class", "shadow").attr("transform", "translate(2.5 -2.5)");
        group.append("rect").attr("class", "body");
        group.append("text").attr("class", "count");
        group.append("text").attr("class", "name");
        return group;
      })
      .attr("transform", ({ x, y }) => `translate(${String(x)} ${String(y)})`)
      .classed("switch", ({ tier }) => tier > 0)
      .classed("group", ({ members }) => members.length > 1)
      .classed("broken", ({ isCutOff }) => isCutOff)
      .on("click", (unit) => {
        this.listener.chooseUnit(unit);
      });
    for (const part of [".shadow", ".body"]) {
      this.units
        .select(part)
        .attr("x", ({ size }) => -size / 2)
        .attr("y", ({ size }) => -size * 0.3)
        .attr("width", ({ size }) => size)
        .attr("height", ({ size }) => size * 0.6)
        .attr("rx", ({ size, tier }) => size * (tier === 0 ? 0.16 : 0.06));
    }
    this.units.select("title").text((unit) => describe(fabric, unit));
    this.units
      .select(".count")
      .attr("font-size", ({ size }) => Math.min(size * 0.45, 12))
      .text(({ members }) => (members.length > 1 ? members.length : ""));
    this.units.select<SVGTextElement>(".name").each(function (unit) {
      placeName(this, unit, nameOf(fabric, unit), unit.y === top);
    });
    if (this.units.filter('[tabindex="0"]').empty()) {
      this.units.filter((_, index) => index === 0).attr("tabindex", 0);
    }
  }

  private takeKey(event: KeyboardEvent): void {
    const unit = this.units
      .filter(function () {
        return this === event.target;
      })
      .data()[0];
    if (unit === undefined || event.ctrlKey || event.metaKey || event.altKey) {
      return;
    }
    const level = this.layout.rows.findIndex((units) => units.includes(unit));
    const go = (up: number, right: number) => {
      const distance = (other: Placed) => Math.abs(other.x - unit.x - right * unit.spacing);
      const nearest = this.layout.rows[level + up]?.reduce((a, b) =>
        distance(b) < distance(a) ? b : a,
      );
      this.approach(nearest?.members[0] ?? -1)?.focus();
    };
    const direction = directions[event.key];
    if (direction !== undefined) {
      go(...direction);
    } else if (event.key === "Enter" || event.key === " ") {
      this.listener.chooseUnit(unit);
    } else if (event.key === "+" || event.key === "-") {
      this.zoom.scaleBy(this.svg, event.key === "+" ? 1.4 : 1 / 1.4);
    } else if (event.key === "0") {
      this.fit();
    } else {
      return;
    }
    event.preventDefault();
  }
}
