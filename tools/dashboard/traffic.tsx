// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The panel of "weft traffic".
import { h } from "preact";
import { ask } from "./api";
import { live, state, type } from "./store";
import { groupBy } from "./units";
import { Action, Field, Form, NoAnswer, Remark, Table, valueOf } from "./widgets";
import { byteCount, whole } from "./words";

const patterns = ["permutation", "ring", "pairs", "incast", "all-to-all"];

function start(): Promise<unknown> {
  const { pattern, hosts } = state.typed;
  return ask("traffic", { pattern, nodes: hosts.split(/\s+/).filter(Boolean) }, "POST");
}

export function TrafficPanel(): JSX.Element {
  const { value, error } = live("traffic");
  const rows = groupBy(value?.flows ?? [], ({ job }) => job).map((flows) => {
    const job = String(flows[0]?.job);
    return [
      job,
      groupBy(flows, (flow) => flow.state).map((same) => {
        const name = same[0]?.state ?? "";
        return (
          <div class={["running", "done", "stopped"].includes(name) ? "" : "bad"}>
            {whole(same.length)} {name}
          </div>
        );
      }),
      byteCount(flows.reduce((sum, { bytes }) => sum + bytes, 0)),
      <Action label="Stop" run={() => ask("traffic", { job }, "DELETE")} />,
    ];
  });
  return (
    <div>
      <Form label="Start" run={start}>
        <select
          name="pattern"
          aria-label="Pattern"
          value={state.typed.pattern}
          onChange={(event) => {
            type("pattern", valueOf(event));
          }}
        >
          {patterns.map((pattern) => (
            <option>{pattern}</option>
          ))}
        </select>
        <Field name="hosts" label="Hosts" hint="hosts, or none for all" />
      </Form>
      <Remark>
        Hosts that run no programs send each other checked RDMA writes, until they are stopped.
      </Remark>
      <h3>Jobs</h3>
      <div id="jobs">
        {value === undefined && <NoAnswer error={error} />}
        {value &&
          (rows.length > 0 ? (
            <Table headings={["job", "flows", "delivered", ""]} rows={rows} />
          ) : (
            <Remark>None.</Remark>
          ))}
      </div>
    </div>
  );
}
