// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The panel of whatever has been chosen: a node, a port, or a bundle of cables.
import { ask, type End, type Link, type QueuePair } from "./api";
import { attempt, button, heading, make, remark, row, table, type Child } from "./dom";
import type { FaultsPanel } from "./faults";
import type { Page, Panel } from "./page";
import { PortView } from "./port";
import type { RoutePanel } from "./route";
import { bitRate, counted, percent, pkey } from "./words";

const mostLinks = 200;

function welcome(): Child[] {
  const key = (text: string) => make("kbd", {}, text);
  return [
    make("h2", {}, "Choose a node or a cable"),
    remark(
      "A box with a number is a group; choose it to open it. Drag to move the map, and scroll to zoom.",
    ),
    table(
      [],
      [
        [key("/"), "search"],
        [key("Tab"), "into the map, and on to this panel"],
        [key("\u2190 \u2191 \u2192 \u2193"), "from node to node"],
        [key("Enter"), "choose"],
        [key("+ - 0"), "zoom in, out, and to fit"],
      ],
    ),
  ];
}

function listQueuePairs(pairs: QueuePair[], count: number): Child[] {
  const rows = pairs.map((qp) => [
    String(qp.number),
    qp.type,
    qp.state,
    pkey(qp.pkey),
    qp.remote_lid === null ? "" : `QP ${String(qp.remote_qp)} at LID ${String(qp.remote_lid)}`,
  ]);
  return [
    heading(counted(count, "queue pair")),
    ...(count > 0 ? [table(["QP", "type", "state", "P_Key", "connected to"], rows)] : []),
  ];
}

export class Details implements Panel {
  readonly title = "Details";
  readonly element = make("section", { id: "details" }, ...welcome());
  private readonly port: PortView;
  private update?: () => Promise<void> | void;

  constructor(
    private readonly page: Page,
    private readonly route: RoutePanel,
    private readonly faults: FaultsPanel,
  ) {
    this.port = new PortView(page, (place) => faults.draft(place));
  }

  async inspect(place: string): Promise<void> {
    if (place.includes(":")) {
      await this.port.open(place);
      this.fill([this.port.element], () => this.port.refresh());
    } else {
      await this.openNode(place);
    }
    this.page.choose(place);
  }

  inspectLinks(links: Link[]): void {
    const { fabric } = this.page;
    const upper = ({ a, b }: Link) => (fabric.tierOf(a[0]) >= fabric.tierOf(b[0]) ? a : b);
    if (links.length === 1 && links[0]) {
      const name = fabric.nameOf(upper(links[0]));
      attempt(() => this.inspect(name));
      return;
    }
    const brokenFirst = [...links].sort(
      (a, b) => Number(a.state === "Active") - Number(b.state === "Active"),
    );
    const [ports, update] = this.listPorts(brokenFirst.slice(0, mostLinks).map(upper));
    this.fill([make("h2", {}, counted(links.length, "cable")), ports], update);
  }

  async tick(): Promise<void> {
    await this.update?.();
  }

  private async openNode(name: string): Promise<void> {
    const { fabric } = this.page;
    const live = await ask("node", { name });
    const node = fabric.nodes[fabric.indexOf(name) ?? -1];
    const isHost = node?.type !== "switch";
    const [ports, updatePorts] = this.listPorts(live.ports.map((port) => fabric.endOf(port.name)));
    const pairs = make(
      "div",
      {},
      ...(isHost ? listQueuePairs(live.queue_pairs, live.queue_pair_count) : []),
    );
    const routing = [
      button("Route from here", () => this.route.setEnd("from", name)),
      button("Route to here", () => this.route.setEnd("to", name)),
    ];
    const content = [
      make("h2", {}, name),
      make("p", {}, node?.description ?? ""),
      remark(`GUID ${node?.guid ?? ""}, LID ${node?.lids.join(", ") || "none"}`),
      row(
        ...(isHost ? routing : []),
        button("Add a fault\u2026", () => this.faults.draft(name)),
      ),
      heading("Ports"),
      ports,
      pairs,
    ];
    this.fill(content, async () => {
      updatePorts();
      if (isHost) {
        const now = await ask("node", { name });
        pairs.replaceChildren(...listQueuePairs(now.queue_pairs, now.queue_pair_count));
      }
    });
  }

  /** Returns the table, and a function that updates its figures without moving the focus. */
  private listPorts(ends: End[]): [HTMLElement, () => void] {
    const lines = ends.map((end) => ({
      end,
      name: this.page.fabric.nameOf(end),
      cells: [make("span"), make("span"), make("span")],
    }));
    const update = () => {
      for (const { end, name, cells } of lines) {
        const link = this.page.fabric.linkAt(name);
        const { load, waiting } = this.page.fabric.doing(end);
        [
          link?.state === "Active" ? link.mode : link?.state,
          bitRate(load),
          percent(waiting),
        ].forEach((text, index) => {
          Object.assign(cells[index] ?? {}, {
            textContent: text,
            className: link?.state === "Active" ? "" : "bad",
          });
        });
      }
    };
    update();
    const rows = lines.map(({ end, name, cells }) => {
      const link = this.page.fabric.linkAt(name);
      const peer = link && (link.a.join() === end.join() ? link.b : link.a);
      return [
        this.page.place(name),
        this.page.place(peer ? this.page.fabric.nameOf(peer) : ""),
        ...cells,
      ];
    });
    return [table(["port", "peer", "link", "sent", "waits"], rows), update];
  }

  private fill(content: Child[], update: () => Promise<void> | void): void {
    const hadFocus = document.activeElement?.closest("aside");
    this.element.replaceChildren(...content);
    this.update = update;
    attempt(async () => {
      await this.page.show(this);
      if (hadFocus) {
        this.element.querySelector("button")?.focus();
      }
    });
  }
}
