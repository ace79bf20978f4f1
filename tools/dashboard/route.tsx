// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The panel of the route between two hosts, which the map lights, and of a message along it.
import { h } from "preact";
import { ask, type Route } from "./api";
import { Packets } from "./packets";
import { live, state, type, update } from "./store";
import { Action, Button, Field, focusField, Form, NoAnswer, Place, Remark, Row } from "./widgets";
import { counted } from "./words";

/** Three packets, so that there is a first, a middle and a last. */
const probeBytes = "10000";

export function liveRoute(): { value?: Route; error?: string } {
  return state.route ? live("route", state.route) : {};
}

function light(): void {
  const [from, to] = [state.typed.from.trim(), state.typed.to.trim()];
  update({ route: from && to ? { from, to } : undefined, trace: undefined });
  focusField(from ? "to" : "from");
}

export function setRouteEnd(end: "from" | "to", host: string): void {
  type(end, host);
  update({ tab: "Route" });
  light();
}

function clear(): void {
  type("from", "");
  type("to", "");
  light();
}

/** It follows a message between the hosts that are named now, and shows it only while they are. */
async function follow(more: Record<string, string>): Promise<void> {
  light();
  const { route } = state;
  const trace = { time: Date.now(), packet: 0, hop: 0 };
  if (route === undefined) {
    return;
  }
  update({ trace });
  try {
    const result = await ask("trace", { ...route, ...more }, "POST");
    update(state.trace === trace ? { trace: { ...trace, result } } : {});
  } finally {
    update(state.trace === trace ? { trace: undefined } : {});
  }
}

function Hops({ route }: { route: Route }): JSX.Element {
  const cables = counted(route.hops.length, "cable");
  return (
    <div>
      <p class={route.arrives ? "" : "bad"}>
        {route.arrives
          ? `From ${route.from} to ${route.to}, the tables take LID ${String(route.lid)} over ${cables}:`
          : `No route from ${route.from} to ${route.to}: packets are lost after ${cables}.`}
      </p>
      <ol>
        {route.hops.map(({ from, to }) => (
          <li>
            <Place name={from} /> {"\u2192"} {to !== null && <Place name={to} />}
          </li>
        ))}
      </ol>
      {route.adaptive && (
        <Remark>Adaptive routing is on, so a packet may go up by another cable.</Remark>
      )}
    </div>
  );
}

export function RoutePanel(): JSX.Element {
  const { value, error } = liveRoute();
  return (
    <div>
      <Form label="Light" run={() => Promise.resolve().then(light)}>
        <Field name="from" label="From host" hint="from host" />
        <Field name="to" label="To host" hint="to host" />
        <Button press={clear}>Clear</Button>
      </Form>
      <div id="hops">
        {state.route === undefined && <Remark>Name two hosts, or choose them on the map.</Remark>}
        {state.route && (value ? <Hops route={value} /> : <NoAnswer error={error} />)}
      </div>
      {value && (
        <div>
          <h3>Packets</h3>
          <Row>
            <Action label="Follow the next message" run={() => follow({})} />
            <Action label="Send one and follow it" run={() => follow({ send: probeBytes })} />
          </Row>
          {state.trace && <Packets trace={state.trace} />}
        </div>
      )}
    </div>
  );
}
