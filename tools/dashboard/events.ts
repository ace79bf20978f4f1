// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Keeps the store current from the lab's stream of events, and notices when that stops.
import { openEvents, type Activity, type Happening } from "./api";
import { doingsOf } from "./fabric";
import { state, update } from "./store";

const mostHappenings = 500;
/** In milliseconds. Readings come each second, but less often in a very large fabric. */
const leastSilence = 3500;

export function followEvents(): void {
  const events = openEvents();
  const on = (kind: string, take: (data: unknown) => void) => {
    events.addEventListener(kind, ({ data }: MessageEvent<string>) => {
      take(JSON.parse(data));
    });
  };

  /** The last two times between readings. One that is long alone was a stall. */
  let gaps: [number, number] = [2000, 2000];
  on("fabric", (data) => {
    update({ revision: (data as { revision: string }).revision, contact: "live" });
  });
  on("activity", (data) => {
    gaps = [Date.now() - state.heardAt, gaps[0]];
    const doings = doingsOf(data as Activity, state.doings);
    update({ doings, contact: "live", heardAt: Date.now(), tick: state.tick + 1 });
  });
  for (const kind of ["link", "trap", "sweep", "fault", "guest"]) {
    on(kind, (data) => {
      update({ timeline: [data as Happening, ...state.timeline].slice(0, mostHappenings) });
    });
  }

  setInterval(() => {
    const allowedSilence = Math.max(leastSilence, 3 * Math.min(...gaps));
    if (state.contact === "live" && Date.now() - state.heardAt > allowedSilence) {
      update({ contact: "silent", doings: new Map() });
    }
  }, 500);
  events.addEventListener("error", () => {
    update({ contact: "ended", doings: new Map() });
    // What answers next may be another lab.
    events.onopen = () => {
      location.reload();
    };
  });
}
