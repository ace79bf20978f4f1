// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the panels share: the fabric, its map, and what the user has picked out on it.
import type { Hop, Link } from "./api";
import type { Measure } from "./colours";
import { attempt, button, find, make, press } from "./dom";
import { Fabric } from "./fabric";
import { Folding } from "./folding";
import { layOut, type Placed } from "./layout";
import { FabricMap } from "./map";

export interface Panel {
  readonly title: string;
  readonly element: HTMLElement;
  /** Called when the panel is shown. */
  appear?(): Promise<void>;
  /** Called after each update of port activity, while the panel is shown. */
  tick?(): Promise<void> | void;
}

export class Page {
  fabric = new Fabric([], []);
  measure: Measure = "load";
  /** Shows a node or a port, by its name. */
  inspect: (place: string) => Promise<void> = () => Promise.resolve();
  inspectLinks: (links: Link[]) => void = () => undefined;

  private folding = new Folding(this.fabric);
  private readonly opened = new Set<string>();
  // The selections are kept by name, so that they survive a reload of the fabric.
  private chosen = "";
  private route: Hop[] = [];
  private members: string[] = [];
  private panels: Panel[] = [];
  private shown?: Panel;
  private readonly map = new FabricMap({
    chooseUnit: (unit) => {
      this.chooseUnit(unit);
    },
    chooseLinks: (links) => {
      this.inspectLinks(links);
    },
  });

  setPanels(panels: Panel[]): void {
    this.panels = panels;
    find("#tabs").append(...panels.map((panel) => button(panel.title, () => this.show(panel))));
    find("#panels").append(...panels.map((panel) => panel.element));
  }

  async show(panel: Panel): Promise<void> {
    this.shown = panel;
    for (const each of this.panels) {
      each.element.hidden = each !== panel;
    }
    press([...find("#tabs").querySelectorAll("button")], this.panels.indexOf(panel));
    await panel.appear?.();
  }

  setFabric(fabric: Fabric): void {
    this.fabric = fabric;
    this.folding = new Folding(fabric);
    this.draw();
  }

  /** Selects a node, or a port and its link. */
  choose(place: string): void {
    this.chosen = place;
    this.draw();
    this.map.approach(this.fabric.indexOf(place) ?? -1);
  }

  light(route: Hop[]): void {
    this.route = route;
    this.draw();
  }

  markMembers(ports: string[]): void {
    this.members = ports;
    this.draw();
  }

  resetView(): void {
    this.opened.clear();
    this.members = [];
    this.choose("");
    this.map.fit();
  }

  /** A button that opens the named node or port, or plain text if there is no such node. */
  place(name: string, label = name): HTMLElement {
    return this.fabric.indexOf(name) === undefined
      ? make("span", {}, label)
      : button(label, () => this.inspect(name), "place");
  }

  async tick(): Promise<void> {
    try {
      await this.shown?.tick?.();
    } finally {
      this.colour(); // last, so that the browser paints the panel and the map in one frame
    }
  }

  colour(): void {
    this.map.colour(this.fabric, this.measure);
  }

  draw(): void {
    const { fabric } = this;
    const indexes = (places: string[]) =>
      new Set(places.flatMap((place) => fabric.indexOf(place) ?? []));
    const link = fabric.linkAt(this.chosen);
    const singled = indexes([this.chosen, ...this.route.flatMap(({ from, to }) => [from, to])]);
    for (const [node] of link ? [link.a, link.b] : []) {
      singled.add(node);
    }
    this.map.draw(fabric, layOut(fabric, this.folding.view(this.opened, singled), this.map.room));
    this.colour();
    this.map.mark({
      chosen: fabric.indexOf(this.chosen),
      route: new Set(this.route.flatMap(({ from }) => fabric.linkAt(from) ?? [])),
      link,
      members: indexes(this.members),
    });
  }

  private chooseUnit({ opener, members: [first = -1] }: Placed): void {
    if (opener === undefined) {
      attempt(() => this.inspect(this.fabric.nodes[first]?.name ?? ""));
    } else {
      this.opened.add(opener);
      this.draw();
      this.map.approach(first)?.focus();
    }
  }
}
