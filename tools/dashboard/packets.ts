// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One message, packet by packet and hop by hop, with its headers as they were on each cable.
import type { Packet, Trace } from "./api";
import { button, make, press, remark, row, table } from "./dom";
import type { Page } from "./page";
import { counted, whole } from "./words";

/** A row of radio-style buttons. The first starts out pressed. */
function choice<Item>(
  items: Item[],
  label: (item: Item) => string,
  choose: (item: Item) => void,
): HTMLElement {
  const buttons = items.map((item, index) =>
    button(label(item), () => {
      press(buttons, index);
      choose(item);
    }),
  );
  buttons[0]?.click();
  return row(...buttons);
}

function showPacket(page: Page, packet: Packet, into: HTMLElement): void {
  const headers = make("div", { id: "headers" });
  const hops = choice(
    packet.hops,
    (hop) => hop.from,
    (hop) => {
      page.choose(hop.from);
      const fields = hop.headers.flatMap(({ name, fields }) =>
        fields.map((field, index) => [index === 0 ? name : "", ...field]),
      );
      headers.replaceChildren(
        remark(`From ${hop.from} to ${hop.to}, at ${whole(hop.time_ns)} ns of emulated time`),
        table([], [...fields, ["payload", "", counted(packet.payload_bytes, "byte")]]),
      );
    },
  );
  into.replaceChildren(remark("It left by these ports:"), hops, headers);
}

export function showTrace(page: Page, trace: Trace, into: HTMLElement): void {
  if (trace.packets.length === 0) {
    into.replaceChildren(remark("No message began within five seconds."));
    return;
  }
  const chosen = make("div");
  const left = trace.packet_count - trace.packets.length;
  into.replaceChildren(
    remark(
      `${counted(trace.packet_count, "packet")}${left > 0 ? `, of which ${whole(left)} from the middle are left out` : ""}.`,
      trace.complete ? "" : " The message or its answer did not arrive.",
    ),
    choice(
      trace.packets,
      (packet) => packet.opcode,
      (packet) => {
        showPacket(page, packet, chosen);
      },
    ),
    chosen,
  );
}
