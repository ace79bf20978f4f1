// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The panel that highlights the route between two hosts, and tracks forwarding table changes.
import { ask, type Route } from "./api";
import { button, handler, heading, make, remark, row } from "./dom";
import { showTrace } from "./packets";
import type { Page, Panel } from "./page";
import { counted } from "./words";

/** Three packets, so that there is a first, a middle and a last. */
const probeBytes = "10000";

export class RoutePanel implements Panel {
  readonly title = "Route";
  private readonly ends = {
    from: make("input", { name: "from", placeholder: "from host", ariaLabel: "From host" }),
    to: make("input", { name: "to", placeholder: "to host", ariaLabel: "To host" }),
  };
  private readonly hops = make(
    "div",
    { id: "hops" },
    remark("Name two hosts, or choose them on the map."),
  );
  private readonly packets = make("div", { id: "packets" });
  private readonly tracing = make(
    "div",
    { hidden: true },
    heading("Packets"),
    row(
      button("Follow the next message", () => this.follow({})),
      button("Send one and follow it", () => this.follow({ send: probeBytes })),
    ),
    this.packets,
  );
  readonly element = make(
    "section",
    { id: "route" },
    make(
      "form",
      { onsubmit: handler(() => this.start()) },
      row(
        this.ends.from,
        this.ends.to,
        make("button", {}, "Light"),
        button("Clear", () => {
          this.clear();
        }),
      ),
    ),
    this.hops,
    this.tracing,
  );
  private route?: Route;

  constructor(private readonly page: Page) {}

  async setEnd(end: "from" | "to", host: string): Promise<void> {
    this.ends[end].value = host;
    await this.page.show(this);
    const missing = Object.values(this.ends).find((input) => input.value === "");
    (missing ?? this.ends[end]).focus();
    if (missing === undefined) {
      await this.start();
    }
  }

  /** A subnet manager can change a route at any time. */
  async refresh(): Promise<void> {
    const lit = this.route;
    const now = lit && (await ask("route", { from: lit.from, to: lit.to }));
    if (now !== undefined && this.route === lit && JSON.stringify(now) !== JSON.stringify(lit)) {
      this.light(now);
    }
  }

  private async start(): Promise<void> {
    this.light(
      await ask("route", { from: this.ends.from.value.trim(), to: this.ends.to.value.trim() }),
    );
    this.packets.replaceChildren();
  }

  private clear(): void {
    this.route = undefined;
    this.ends.from.value = this.ends.to.value = "";
    this.hops.replaceChildren();
    this.tracing.hidden = true;
    this.page.light([]);
  }

  private light(route: Route): void {
    const { page } = this;
    this.route = route;
    this.tracing.hidden = false;
    const cables = counted(route.hops.length, "cable");
    this.hops.replaceChildren(
      make(
        "p",
        { className: route.arrives ? "" : "bad" },
        route.arrives
          ? `The tables take LID ${String(route.lid)} over ${cables}:`
          : `No route: packets are lost after ${cables}.`,
      ),
      make(
        "ol",
        {},
        ...route.hops.map(({ from, to }) =>
          make("li", {}, page.place(from), " \u2192 ", page.place(to)),
        ),
      ),
      ...(route.adaptive
        ? [remark("Adaptive routing is on, so a packet may go up by another cable.")]
        : []),
    );
    page.light(route.hops);
  }

  private async follow(more: Record<string, string>): Promise<void> {
    const { from = "", to = "" } = this.route ?? {};
    this.packets.replaceChildren(remark("Waiting for a message\u2026"));
    try {
      showTrace(this.page, await ask("trace", { from, to, ...more }, "POST"), this.packets);
    } catch (error) {
      this.packets.replaceChildren();
      throw error;
    }
  }
}
