// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The panel of "weft diagnose". A diagnosis is of one moment, so it says which, and when it is old.
import { h } from "preact";
import { ask, type Finding } from "./api";
import type { Fabric } from "./fabric";
import { state, update } from "./store";
import { Action, Place, Remark, Row } from "./widgets";
import { clock } from "./words";

function now(): { time: number; revision: string; event: number } {
  return { time: Date.now(), revision: state.revision, event: state.timeline[0]?.id ?? 0 };
}

async function diagnose(): Promise<void> {
  update({ diagnosis: now() });
  try {
    update({ diagnosis: { result: await ask("diagnosis"), ...now() } });
  } catch (error) {
    update({ diagnosis: undefined });
    throw error;
  }
}

function describe(
  fabric: Fabric,
  { kind, place, message, advice, commands }: Finding,
): JSX.Element {
  return (
    <div class="finding">
      <p>
        <b class="bad">{kind}</b> at {fabric.nodeAt(place) ? <Place name={place} /> : place}:{" "}
        {message}
      </p>
      <Remark>Next, {advice}:</Remark>
      <pre>{commands.join("\n")}</pre>
    </div>
  );
}

export function DiagnosisPanel({ fabric }: { fabric: Fabric }): JSX.Element {
  const { diagnosis } = state;
  const result = diagnosis?.result;
  const { revision, event } = now();
  const isOld = diagnosis && (diagnosis.revision !== revision || diagnosis.event !== event);
  return (
    <div>
      <Row>
        <Action label="Diagnose" run={diagnose} />
      </Row>
      <div id="findings" aria-live="polite">
        {diagnosis && !result && <Remark>Watching the counters for a few seconds{"\u2026"}</Remark>}
        {result && (
          <div>
            <p class={isOld ? "bad" : ""}>
              {isOld
                ? `The fabric has changed since this diagnosis of ${clock(diagnosis.time)}.`
                : `At ${clock(diagnosis.time)}:`}
            </p>
            {result.findings.map((finding) => describe(fabric, finding))}
            {result.findings.length === 0 && (
              <Remark>Nothing was wrong then with what was checked.</Remark>
            )}
            {result.unchecked.map((matter) => (
              <Remark>Not checked: {matter}.</Remark>
            ))}
          </div>
        )}
      </div>
    </div>
  );
}
