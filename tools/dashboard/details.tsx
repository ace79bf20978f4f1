// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The panel of whatever has been chosen: a node, a port, or a bundle of cables.
import { h } from "preact";
import { ask, type Port, type QueuePair } from "./api";
import { doingAt, type Fabric } from "./fabric";
import { draftFault } from "./faults";
import { errorsAt, linkOf, PortDetails } from "./port";
import { setRouteEnd } from "./route";
import { live, state } from "./store";
import { Action, Button, NoAnswer, Place, Remark, Row, Table, type Content } from "./widgets";
import { bitRate, counted, percent, pkey, whole } from "./words";

/** Both ends of each go into a request's address, which may have 16 KiB. */
const mostCables = 80;

function Welcome(): JSX.Element {
  const keys = [
    ["/", "search"],
    ["Tab", "into the map, and on to this panel"],
    ["\u2190 \u2191 \u2192 \u2193", "from node to node"],
    ["Enter", "choose"],
    ["+ - 0", "zoom in, out, and to fit"],
  ];
  return (
    <div>
      <h2>Choose a node or a cable</h2>
      <Remark>
        A stack of boxes is a group; choose it to open it. Scroll to zoom, which also shows more
        names, and drag to move.
      </Remark>
      <Table rows={keys.map(([key, use]) => [<kbd>{key}</kbd>, use])} />
      <Row>
        <Action label="Clear all counters" run={() => ask("counters", {}, "DELETE")} />
      </Row>
    </div>
  );
}

function figuresOf(fabric: Fabric, port: Port): Content[] {
  const { load, waiting } = doingAt(state.doings, fabric.endOf(port.name));
  const isLive = state.contact === "live";
  const errors = errorsAt(port);
  return [
    isLive ? bitRate(load) : "\u2013",
    isLive ? percent(waiting) : "\u2013",
    <span class={errors > 0 ? "bad" : ""}>{whole(errors)}</span>,
  ];
}

function stateOf(port: Port): JSX.Element {
  return port.state === "Active" ? (
    <span>{linkOf(port)}</span>
  ) : (
    <span class="bad">{port.state}</span>
  );
}

function QueuePairs({ pairs, count }: { pairs: QueuePair[]; count: number }): JSX.Element {
  const rows = pairs.map((qp) => [
    String(qp.number),
    qp.type,
    qp.state,
    pkey(qp.pkey),
    qp.remote_lid === null
      ? ""
      : `QP ${String(qp.remote_qp)}${qp.remote_lid > 0 ? ` at LID ${String(qp.remote_lid)}` : ""}`,
  ]);
  return (
    <div>
      <h3>{counted(count, "queue pair")}</h3>
      {count > 0 && (
        <Table headings={["QP", "type", "state", "P_Key", "connected to"]} rows={rows} />
      )}
    </div>
  );
}

function NodeDetails({ fabric, name }: { fabric: Fabric; name: string }): JSX.Element {
  const node = fabric.nodeAt(name);
  const { value, error } = live("node", { name });
  if (node === undefined || value === undefined) {
    return <NoAnswer error={error} />;
  }
  const { ports } = value;
  const infiniband = ports.filter((port) => port.ethernet === null);
  const lids = [...new Set(infiniband.map(({ lid }) => lid).filter((lid) => lid > 0))];
  const isEthernet = ports.length > 0 && infiniband.length === 0;
  const kind = {
    hca: isEthernet ? "An HCA on Ethernet" : "An HCA",
    nic: "An Ethernet NIC",
    switch: isEthernet ? "An Ethernet switch" : "A switch",
    router: "A router",
  }[node.type];
  const isHca = node.type === "hca" && !node.is_aggregation_node;
  const rows = ports.map((port) => [
    <Place name={port.name} label={String(port.port)} />,
    <Place name={port.peer.name} />,
    stateOf(port),
    ...figuresOf(fabric, port),
  ]);
  return (
    <div>
      <h2>{name}</h2>
      {node.description !== name && <p>{node.description}</p>}
      <Remark>
        {node.is_aggregation_node ? "A switch's aggregation node" : kind}, GUID {node.guid}
        {!isEthernet && `, LID ${lids.join(", ") || "none"}`}
      </Remark>
      <Row>
        {isHca &&
          !isEthernet &&
          (["from", "to"] as const).map((end) => (
            <Button
              press={() => {
                setRouteEnd(end, name);
              }}
            >
              Route {end} here
            </Button>
          ))}
        <Button
          press={() => {
            draftFault(name);
          }}
        >
          Add a fault{"\u2026"}
        </Button>
        {ports.length > 0 && (
          <Action
            label="Clear counters"
            run={() => ask("counters", { ports: ports.map((port) => port.name) }, "DELETE")}
          />
        )}
      </Row>
      <Table headings={["port", "peer", "link", "sent", "waits", "errors"]} rows={rows} />
      {isHca && <QueuePairs pairs={value.queue_pairs} count={value.queue_pair_count} />}
    </div>
  );
}

/** Each cable has a row for each end. Those that are broken or have errors come first. */
function Cables({
  fabric,
  title,
  from,
  to,
}: {
  fabric: Fabric;
  title: string;
  from: number[];
  to?: number[];
}): JSX.Element {
  const all = fabric.linksBetween(from, to);
  const trouble = ([a, b, link]: (typeof all)[number]) =>
    link.state !== "Active"
      ? 2
      : Math.sign(doingAt(state.doings, a).errors + doingAt(state.doings, b).errors);
  const name = (all.length > mostCables ? all.sort((a, b) => trouble(b) - trouble(a)) : all)
    .slice(0, mostCables)
    .flatMap(([a, b]) => [fabric.nameOf(a), fabric.nameOf(b)]);
  const { value, error } =
    name.length > 0 ? live("ports", { name }) : { value: { ports: [] }, error: undefined };
  if (value === undefined) {
    return <NoAnswer error={error} />;
  }
  const badness = (ends: Port[]) =>
    ends.reduce((sum, port) => sum + (port.state === "Active" ? errorsAt(port) : 2 ** 53), 0);
  const rows = value.ports
    .flatMap((_, index, ports) => (index % 2 === 0 ? [ports.slice(index, index + 2)] : []))
    .sort((a, b) => badness(b) - badness(a))
    .flatMap((ends) =>
      ends.map((port, end) => [
        <Place name={port.name} />,
        end === 0 && stateOf(port),
        ...figuresOf(fabric, port),
      ]),
    );
  return (
    <div class="cables">
      <h2>{title}</h2>
      <Remark>
        {counted(all.length, "cable")}
        {all.length > mostCables && `, of which ${String(mostCables)} are listed`}
      </Remark>
      {name.length > 0 && (
        <Row>
          <Action label="Clear counters" run={() => ask("counters", { ports: name }, "DELETE")} />
        </Row>
      )}
      <Table headings={["end", "link", "sent", "waits", "errors"]} rows={rows} />
    </div>
  );
}

export function Details({ fabric }: { fabric: Fabric }): JSX.Element {
  const { subject } = state;
  switch (subject?.kind) {
    case "node":
      return <NodeDetails fabric={fabric} name={subject.name} />;
    case "port":
      return <PortDetails name={subject.name} />;
    case "cables":
      return <Cables fabric={fabric} title={subject.title} from={subject.from} to={subject.to} />;
    case undefined:
      return <Welcome />;
  }
}
