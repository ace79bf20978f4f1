// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The server's API, as Documentation/reference/api.rst describes it.

export interface Node {
  name: string;
  type: "hca" | "nic" | "switch" | "router";
  guid: string;
  description: string;
  is_aggregation_node: boolean;
  tier: number;
  lids: number[];
}
/** A node's index, and a port's number. */
export type End = [number, number];
export interface Link {
  a: End;
  b: End;
  state: string;
  mode: string | null;
  is_ethernet: boolean;
}
export interface Activity {
  time: number;
  ports: [
    node: number,
    port: number,
    sent: number,
    received: number,
    waiting: number,
    errors: number,
  ][];
}
export interface Port {
  port: number;
  name: string;
  state: string;
  physical_state: string;
  lid: number;
  width: string | null;
  speed: string | null;
  peer: { name: string };
  ethernet: {
    mac: string;
    pauses_sent: number;
    pauses_received: number;
    paused_ns: number;
    ecn_marks: number;
    buffer_overruns: number;
  } | null;
  counters: Record<string, number>;
  cable: { plugged: boolean; medium: string; length_m: number; mtu: number; rate: number | null };
}
export interface Sample {
  time: number;
  transmit_bits_per_second: number;
  receive_bits_per_second: number;
  waiting: number;
  errors_per_second: number;
}
export interface PortInFull extends Port {
  lanes: { lane: number; credits: number; queued: number }[];
  perfquery: Record<string, number>;
  history: Sample[];
}
export interface QueuePair {
  number: number;
  type: string;
  state: string;
  pkey: number;
  remote_lid: number | null;
  remote_qp: number | null;
}
export interface Hop {
  from: string;
  to: string | null;
}
export interface Route {
  from: string;
  to: string;
  lid: number;
  arrives: boolean;
  adaptive: boolean;
  hops: Hop[];
}
export interface TracedHop extends Hop {
  time_ns: number;
  retransmission: number;
  headers: { name: string; fields: [string, string][] }[];
}
export interface Packet {
  opcode: string;
  payload_bytes: number;
  hops: TracedHop[];
}
export interface Trace {
  complete: boolean;
  packet_count: number;
  packets: Packet[];
}
export interface Happening {
  id: number;
  time: number;
  kind: string;
  place: string | null;
  text: string;
}
export interface Partition {
  pkey: number;
  full: string[];
  limited: string[];
}
export interface Finding {
  kind: string;
  place: string;
  message: string;
  related: string[];
  advice: string;
  commands: string[];
}

export interface Diagnosis {
  findings: Finding[];
  unchecked: string[];
}

export interface Flow {
  job: number;
  state: string;
  bytes: number;
}

export interface Marks {
  marks: { place: string; fault: string | null }[];
  still_hidden: number;
}

export interface Answers {
  lab: { name: string; topology: string };
  fabric: { revision: string; nodes: Node[]; links: Link[] };
  place: { nodes: string[]; port: string | null };
  ports: { ports: Port[] };
  node: { ports: Port[]; queue_pairs: QueuePair[]; queue_pair_count: number };
  port: PortInFull;
  route: Route;
  trace: Trace;
  partitions: { partitions: Partition[] };
  faults: { faults: { id: number; fault: string; state: string; hits: number }[] };
  "faults/answer": Marks;
  diagnosis: Diagnosis;
  traffic: { flows: Flow[] };
  counters: unknown;
  "links/down": unknown;
  "links/up": unknown;
}

/** The token comes in the address's fragment, and is kept out of the browser's history. */
function token(): string {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given !== null) {
    sessionStorage.setItem("token", given);
    history.replaceState(null, "", location.pathname);
  }
  return sessionStorage.getItem("token") ?? "";
}

/** An EventSource can send no header, so the token goes in its query. */
export function openEvents(): EventSource {
  const query = new URLSearchParams({ activity: "true", access_token: token() });
  return new EventSource(`api/v1/events?${query.toString()}`);
}

/** The lab has answered, and said no. */
export class Refusal extends Error {}

export type Parameters = Record<string, string | string[]>;

export function queryOf(parameters: Parameters): string {
  const pairs = Object.entries(parameters).flatMap(([key, values]) =>
    [values].flat().map((value) => [key, value]),
  );
  return new URLSearchParams(pairs).toString();
}

export async function ask<Path extends keyof Answers>(
  path: Path,
  parameters: Parameters = {},
  method: "GET" | "POST" | "DELETE" = "GET",
): Promise<Answers[Path]> {
  const response = await fetch(`api/v1/${path}?${queryOf(parameters)}`, {
    method,
    headers: { Authorization: `Bearer ${token()}` },
  });
  if (response.status === 401) {
    const deed = method === "GET" ? "see" : "change";
    throw new Refusal(`To ${deed} the lab, open the whole address that "weft web" printed.`);
  }
  const answer: unknown = await response.json();
  if (!response.ok) {
    throw new Refusal((answer as { error: string }).error);
  }
  return answer as Answers[Path];
}
