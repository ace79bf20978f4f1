// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A port: its state, VLs, credits and counters, their plots, and what can be done to its cable.
import { ask, type PortInFull } from "./api";
import { button, heading, make, remark, row, table } from "./dom";
import type { Page } from "./page";
import { Plot } from "./plot";
import { bitRate, percent, whole } from "./words";

/** A VL's receive buffer, in credits of 64 bytes. */
const fullCredit = 2048;

function describe({ state, physical_state, width, speed, lid, cable }: PortInFull): string {
  const link = width === null || speed === null ? "" : `, ${width} ${speed}`;
  const pace = cable.rate === null ? "" : `, paced to ${bitRate(cable.rate)}`;
  return `${state} (${physical_state})${link}, LID ${String(lid)}; ${String(cable.length_m)} m of ${cable.medium} cable${pace}`;
}

export class PortView {
  private port?: PortInFull;
  private readonly title = make("h2");
  private readonly state = remark();
  private readonly cable = button("", () => this.pullOrPlug());
  private readonly plots = [
    new Plot(
      [
        ["sent", "transmit_bits_per_second"],
        ["received", "receive_bits_per_second"],
      ],
      bitRate,
      1e6,
    ),
    new Plot([["waiting for credit", "waiting"]], percent, 1),
    new Plot([["errors a second", "errors_per_second"]], whole, 2),
  ];
  private readonly tables = make("div");
  readonly element: HTMLElement;

  constructor(
    private readonly page: Page,
    draftFault: (place: string) => Promise<void>,
  ) {
    const actions = row(
      this.cable,
      button("Add a fault\u2026", () => draftFault(this.port?.name ?? "")),
    );
    this.element = make(
      "div",
      {},
      this.title,
      this.state,
      actions,
      ...this.plots.map((plot) => plot.element),
      this.tables,
    );
  }

  async open(name: string): Promise<void> {
    const port = await ask("port", { name });
    const [node = ""] = port.name.split(":");
    this.title.replaceChildren(
      this.page.place(node),
      `:${String(port.port)} \u2194 `,
      this.page.place(port.peer.name),
    );
    this.fill(port);
  }

  async refresh(): Promise<void> {
    const port = this.port && (await ask("port", { name: this.port.name }));
    if (port !== undefined && port.name === this.port?.name) {
      this.fill(port);
    }
  }

  private fill(port: PortInFull): void {
    this.port = port;
    this.state.textContent = describe(port);
    this.cable.textContent = port.cable.plugged ? "Pull the cable" : "Plug the cable in";
    for (const plot of this.plots) {
      plot.show(port.history);
    }
    const lanes = port.lanes.map(({ lane, credits, queued }) => [
      `VL${String(lane)}`,
      make("span", {}, make("meter", { max: fullCredit, value: credits }), whole(credits)),
      whole(queued),
    ]);
    const counters = Object.entries(port.perfquery)
      .sort(([, a], [, b]) => Number(b > 0) - Number(a > 0))
      .map(([name, count]) => [name, whole(count)]);
    this.tables.replaceChildren(
      heading("Lanes"),
      table(["lane", "credits, of 64 bytes", "packets queued"], lanes),
      heading("Counters"),
      table([], counters),
    );
  }

  private async pullOrPlug(): Promise<void> {
    await ask(
      this.port?.cable.plugged ? "links/down" : "links/up",
      { ports: this.port?.name ?? "" },
      "POST",
    );
    await this.refresh();
  }
}
