// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One message, packet by packet and hop by hop, with its headers as they were on each cable.
import { h } from "preact";
import { update, type State } from "./store";
import { groupBy } from "./units";
import { Button, Remark, Row, Table } from "./widgets";
import { clock, counted, whole } from "./words";

export function Packets({ trace }: { trace: NonNullable<State["trace"]> }): JSX.Element {
  const { result } = trace;
  const packet = result?.packets[trace.packet];
  const hop = packet?.hops[trace.hop];
  if (result === undefined || packet === undefined || hop === undefined) {
    return (
      <Remark>
        {result ? "No message began within five seconds." : "Waiting for a message\u2026"}
      </Remark>
    );
  }

  const left = result.packet_count - result.packets.length;
  const sendings = groupBy(packet.hops, ({ retransmission }) => retransmission);
  const last = sendings[0]?.at(-1);
  const fields = hop.headers.flatMap(({ name, fields }) =>
    fields.map((field, index) => [index === 0 ? name : "", ...field]),
  );
  return (
    <div id="packets">
      <Remark>
        At {clock(trace.time)}: {counted(result.packet_count, "packet")}
        {left > 0 && `, of which ${whole(left)} from the middle are left out`}.
      </Remark>
      {!result.complete && (
        <p class="bad">
          The message or its answer did not arrive. This packet was last seen on the cable from{" "}
          {last?.from} to {last?.to ?? "nowhere"}
          {sendings.length > 1 &&
            `, and its sender made ${counted(sendings.length - 1, "retransmission")}`}
          .
        </p>
      )}
      <Row>
        {result.packets.map(({ opcode }, index) => (
          <Button
            isPressed={index === trace.packet}
            press={() => {
              update({ trace: { ...trace, packet: index, hop: 0 } });
            }}
          >
            {opcode}
          </Button>
        ))}
      </Row>
      {sendings.map((hops) => (
        <div class="sending">
          <Remark>
            {hops[0]?.retransmission
              ? `Retransmission ${String(hops[0].retransmission)}`
              : "The first sending"}{" "}
            left by these ports:
          </Remark>
          <Row>
            {hops.map((each) => (
              <Button
                isPressed={each === hop}
                press={() => {
                  update({ trace: { ...trace, hop: packet.hops.indexOf(each) } });
                }}
              >
                {each.from}
              </Button>
            ))}
          </Row>
        </div>
      ))}
      <div id="headers">
        <Remark>
          From {hop.from} to {hop.to ?? "nowhere"}, at {whole(hop.time_ns)} ns of emulated time
        </Remark>
        <Table rows={[...fields, ["payload", "", counted(packet.payload_bytes, "byte")]]} />
      </div>
    </div>
  );
}
