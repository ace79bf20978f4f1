// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A simulation's result, as "weft sim --json" prints it.
import { keyOf, type Doings, type Fabric } from "./fabric";

export interface Task {
  host: string;
  to: string | null;
  state: string;
  start_us: number;
  time_us: number;
}

export interface Simulation {
  topology: string;
  workload: string;
  time_us: number;
  tasks: Task[];
  links: { from: string; to: string; gbps: number; use: number; waiting: number }[];
}

/** Throws unless the text is a result, of the fabric that is on the map. */
export function readSimulation(name: string, bytes: ArrayBuffer, fabric: Fabric): Simulation {
  // PowerShell writes redirected output as UTF-16.
  const encoding = new Uint8Array(bytes)[0] === 0xff ? "utf-16le" : "utf-8";
  let given: Partial<Simulation & { version: number }> | null = null;
  try {
    given = JSON.parse(new TextDecoder(encoding).decode(bytes)) as Simulation | null;
  } catch {
    // The message below says more than the parser's would.
  }
  if (given?.version !== 1 || !Array.isArray(given.links) || !Array.isArray(given.tasks)) {
    throw new Error(`${name} is not what "weft sim --json" prints, of version 1.`);
  }
  const stranger = given.links.find(({ from, to }) => {
    const link = fabric.linkAt(from);
    return link === undefined || link !== fabric.linkAt(to);
  });
  if (stranger !== undefined) {
    throw new Error(
      `${name} is of ${String(given.topology)}, and this lab has no cable from ${stranger.from} to ${stranger.to}.`,
    );
  }
  return given as Simulation;
}

/** Each port's averages over the whole run. */
export function doingsIn({ links }: Simulation, fabric: Fabric): Doings {
  return new Map(
    links.map(({ from, gbps, use, waiting }) => [
      keyOf(fabric.endOf(from)),
      { load: use * gbps * 1e9, waiting, errors: 0 },
    ]),
  );
}

export function tasksAt({ tasks }: Simulation, time: number): Task[] {
  return tasks.filter(({ start_us, time_us }) => start_us <= time && time < start_us + time_us);
}
