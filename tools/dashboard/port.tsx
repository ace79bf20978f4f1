// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A port: its state, VLs, credits and counters, their plots, and what can be done to its cable.
import { h } from "preact";
import { ask, type Port, type PortInFull } from "./api";
import { draftFault } from "./faults";
import { Plot } from "./plot";
import { live } from "./store";
import { Action, Button, NoAnswer, Place, Remark, Row, Table } from "./widgets";
import { bitRate, percent, whole } from "./words";

/** A VL's receive buffer, in credits of 64 bytes. */
const fullCredit = 2048;

const errorCounters = [
  "symbol_errors",
  "link_recoveries",
  "link_downs",
  "receive_errors",
  "remote_physical_errors",
  "relay_errors",
  "transmit_discards",
  "constraint_errors",
  "link_integrity_errors",
  "buffer_overruns",
  "vl15_dropped_packets",
];

/** Since its counters were cleared. */
export function errorsAt({ counters }: Port): number {
  return errorCounters.reduce((sum, name) => sum + (counters[name] ?? 0), 0);
}

export function linkOf({ ethernet, width, speed }: Port): string {
  return `${ethernet ? "Ethernet " : ""}${width ?? ""}${speed ?? ""}`.trim();
}

function describe(port: Port): string {
  const { state, physical_state, lid, ethernet, cable } = port;
  const address = ethernet ? `MAC ${ethernet.mac}` : `LID ${lid > 0 ? String(lid) : "none"}`;
  const pace = cable.rate === null ? "" : `, paced to ${bitRate(cable.rate)}`;
  const link = [`${state} (${physical_state})`, linkOf(port), address].filter(Boolean).join(", ");
  return `${link}; ${String(cable.length_m)} m of ${cable.medium} cable${pace}`;
}

function countersOf({ ethernet, counters, perfquery }: PortInFull): [string, number][] {
  if (ethernet === null) {
    return Object.entries(perfquery).sort(([, a], [, b]) => Number(b > 0) - Number(a > 0));
  }
  return [
    ["bytes sent", counters.transmit_bytes ?? 0],
    ["bytes received", counters.receive_bytes ?? 0],
    ["frames sent", counters.transmit_packets ?? 0],
    ["frames received", counters.receive_packets ?? 0],
    ["PFC pauses sent", ethernet.pauses_sent],
    ["PFC pauses received", ethernet.pauses_received],
    ["nanoseconds paused", ethernet.paused_ns],
    ["ECN marks", ethernet.ecn_marks],
    ["frames dropped for want of room", ethernet.buffer_overruns],
    ["frames discarded", counters.transmit_discards ?? 0],
    ["frames received with errors", counters.receive_errors ?? 0],
    ["times that the link went down", counters.link_downs ?? 0],
  ];
}

export function PortDetails({ name }: { name: string }): JSX.Element {
  const { value: port, error } = live("port", { name });
  if (port === undefined) {
    return <NoAnswer error={error} />;
  }
  const { history, ethernet, cable } = port;
  const lanes = port.lanes.map(({ lane, credits, queued }) => [
    `VL${String(lane)}`,
    <span>
      <meter max={fullCredit} value={String(credits)} />
      {whole(credits)}
    </span>,
    whole(queued),
  ]);
  return (
    <div>
      <h2>
        <Place name={port.name.replace(/:\d+$/, "")} />:{String(port.port)} {"\u2194"}{" "}
        <Place name={port.peer.name} />
      </h2>
      <Remark>{describe(port)}</Remark>
      <Row>
        <Action
          label={cable.plugged ? "Pull the cable" : "Plug the cable in"}
          run={() => ask(cable.plugged ? "links/down" : "links/up", { ports: name }, "POST")}
        />
        <Button
          press={() => {
            draftFault(name);
          }}
        >
          Add a fault{"\u2026"}
        </Button>
        <Action label="Clear counters" run={() => ask("counters", { ports: name }, "DELETE")} />
      </Row>
      <div key={name}>
        <Plot
          series={[
            ["sent", "transmit_bits_per_second"],
            ["received", "receive_bits_per_second"],
          ]}
          words={bitRate}
          least={1e6}
          history={history}
        />
        <Plot
          series={[[ethernet ? "waiting to send" : "waiting for credit", "waiting"]]}
          words={percent}
          least={1}
          history={history}
        />
        <Plot
          series={[["errors a second", "errors_per_second"]]}
          words={whole}
          least={2}
          history={history}
        />
      </div>
      {!ethernet && <h3>Lanes</h3>}
      {!ethernet && (
        <Table headings={["lane", "credits, of 64 bytes", "packets queued"]} rows={lanes} />
      )}
      <h3>Counters</h3>
      <Table rows={countersOf(port).map(([counter, count]) => [counter, whole(count)])} />
    </div>
  );
}
