// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The list of links' changes, traps, sweeps and faults, with the newest on top.
import { h } from "preact";
import { state } from "./store";
import { Memo, Place } from "./widgets";
import { exactClock } from "./words";

/** Its places are no Tab stops, since there are hundreds. The keyboard has the search. */
export function Timeline(): JSX.Element {
  const { timeline } = state;
  const draw = () => (
    <ol id="timeline" tabIndex={0} aria-label="Timeline, newest first">
      {timeline.map(({ id, time, kind, place, text }) => (
        <li key={String(id)} class={kind}>
          <time>{exactClock(time * 1000)}</time>
          <span class="kind">{kind}</span>
          {place === null ? <span /> : <Place name={place} skipsTab />}
          <span>{text}</span>
        </li>
      ))}
    </ol>
  );
  return <Memo given={[timeline]} draw={draw} />;
}
