// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The panel of partitions. One that is opened has its members marked on the map.
import { ask, type Partition } from "./api";
import { heading, make, remark, row } from "./dom";
import type { Page, Panel } from "./page";
import { pkey, whole } from "./words";

const mostListed = 100;

export class PartitionsPanel implements Panel {
  readonly title = "Partitions";
  readonly element = make("section", { id: "partitions" });

  constructor(private readonly page: Page) {}

  async appear(): Promise<void> {
    const { partitions } = await ask("partitions");
    this.element.replaceChildren(
      remark("Two ports can talk if they share a partition, and one of them is a full member."),
      ...partitions.map((partition) => this.describe(partition)),
    );
  }

  private describe({ pkey: key, full, limited }: Partition): HTMLElement {
    const list = (title: string, ports: string[]) =>
      ports.length === 0
        ? []
        : [
            heading(title),
            row(
              ...ports.slice(0, mostListed).map((port) => this.page.place(port)),
              ports.length > mostListed ? "\u2026" : "",
            ),
          ];
    const summary = `${pkey(key)}${key === 0x7fff ? ", the default" : ""}: ${whole(full.length)} full, ${whole(limited.length)} limited`;
    const details = make(
      "details",
      {},
      make("summary", {}, summary),
      ...list("Full", full),
      ...list("Limited", limited),
    );
    details.addEventListener("toggle", () => {
      this.page.markMembers(details.open ? [...full, ...limited] : []);
    });
    return details;
  }
}
