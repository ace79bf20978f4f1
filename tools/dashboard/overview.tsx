// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The map and the line beneath it: works out from the store what they show.
import { h } from "preact";
import type { Partition, Route } from "./api";
import { heatOf, ramp } from "./colours";
import type { Fabric, Thing } from "./fabric";
import { FabricMap, type Marks } from "./map";
import { isMesh, Mesh } from "./mesh";
import { livePartitions } from "./partitions";
import { liveRoute } from "./route";
import { doingsIn, tasksAt } from "./simulation";
import { remembered, state, type State } from "./store";
import { Tree } from "./tree";
import type { Room } from "./units";
import { counted, whole } from "./words";

function thingsAt(fabric: Fabric, places: (string | null)[]): Set<Thing> {
  return new Set(places.flatMap((place) => fabric.thingAt(place ?? "") ?? []));
}

/** The `route` is in JSON, so that an answer that is the same as the last draws nothing anew. */
const marksOf = remembered(
  (
    fabric: Fabric,
    chosen: string,
    route: string,
    partition?: Partition,
    replay?: State["replay"],
  ): Marks => {
    const hops = JSON.parse(route) as Route["hops"];
    const tasks = replay ? tasksAt(replay.simulation, replay.time) : [];
    const members = replay
      ? tasks.map(({ host }) => host)
      : [partition?.full ?? [], partition?.limited ?? []].flat();
    return {
      chosen: fabric.thingAt(chosen),
      link: fabric.linkAt(chosen),
      route: new Set(hops.flatMap(({ from }) => fabric.linkAt(from) ?? [])),
      onRoute: thingsAt(
        fabric,
        hops.flatMap(({ from, to }) => [from, to]),
      ),
      members: thingsAt(fabric, members),
      flows: tasks.flatMap(({ host, to }): [Thing, Thing][] => {
        const [a, b] = [fabric.thingAt(host), fabric.thingAt(to ?? "")];
        return a && b ? [[a, b]] : [];
      }),
    };
  },
);

const arrangementOf = remembered((fabric: Fabric, room: Room) =>
  isMesh(fabric) ? new Mesh(fabric, room) : new Tree(fabric),
);

/** What is chosen, and what is on the route, is drawn outside its group. */
const layoutOf = remembered(
  (fabric: Fabric, room: Room, opened: ReadonlySet<string>, chosen: string, route: string) => {
    const link = fabric.linkAt(chosen);
    const ends = link ? [fabric.nameOf(link.a), fabric.nameOf(link.b)] : [chosen];
    const hops = (JSON.parse(route) as Route["hops"]).flatMap(({ from, to }) => [from, to]);
    return arrangementOf(fabric, room).layOut(
      { opened, singled: thingsAt(fabric, [...ends, ...hops]) },
      room,
    );
  },
);

const simulatedDoings = remembered(doingsIn);
const heatNow = remembered(heatOf);

const summaryOf = remembered(({ things, cables, nodes }: Fabric) => {
  const count = (kind: Thing["kind"]) => things.filter((thing) => thing.kind === kind).length;
  const hcas = nodes.filter(
    ({ type, is_aggregation_node }) => type === "hca" && !is_aggregation_node,
  ).length;
  const inactive = cables.filter((link) => link.state !== "Active").length;
  const ethernet = cables.filter((link) => link.is_ethernet).length;
  return [
    counted(count("host"), "host") + (hcas > count("host") ? ` with ${whole(hcas)} HCAs` : ""),
    counted(count("switch"), "switch", "switches"),
    count("router") > 0 && counted(count("router"), "router"),
    counted(cables.length, "cable") + (ethernet > 0 ? ` (${whole(ethernet)} Ethernet)` : ""),
    inactive > 0 && `of which ${whole(inactive)} not Active`,
  ]
    .filter(Boolean)
    .join(", ");
});

function chosenPlace(fabric: Fabric): string {
  const { subject, trace, tab } = state;
  const hop = tab === "Route" ? trace?.result?.packets[trace.packet]?.hops[trace.hop] : undefined;
  if (hop !== undefined || subject === undefined) {
    return hop?.from ?? "";
  }
  if (subject.kind === "cables") {
    return subject.to === undefined ? (fabric.nodes[subject.from[0] ?? -1]?.name ?? "") : "";
  }
  return subject.name;
}

export function Overview({ fabric, room }: { fabric: Fabric; room: Room }): JSX.Element {
  const { replay, measure, opened, resets } = state;
  const chosen = chosenPlace(fabric);
  const route = JSON.stringify(liveRoute().value?.hops ?? []);
  const partition =
    state.partition === undefined
      ? undefined
      : livePartitions().value?.partitions.find(({ pkey }) => pkey === state.partition);
  const layout = layoutOf(fabric, room, opened, chosen, route);
  const heat = heatNow(
    layout.bundles,
    replay ? simulatedDoings(replay.simulation, fabric) : state.doings,
    measure,
  );
  const marks = marksOf(fabric, chosen, route, partition, replay);
  return (
    <div id="overview">
      <FabricMap
        fabric={fabric}
        layout={layout}
        room={room}
        heat={heat}
        marks={marks}
        resets={resets}
      />
      <p id="summary">{summaryOf(fabric)}</p>
      <p id="legend">
        {replay && <b>Simulated, not live:</b>}0
        <span style={{ background: `linear-gradient(to right, ${ramp.join()})` }} />
        {heat.top}
      </p>
    </div>
  );
}
