// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The panel that adds, lists and clears faults, in the syntax of "weft fault", and runs drills.
import { h } from "preact";
import { ask } from "./api";
import { live, state, type, update } from "./store";
import { Action, Button, Field, focusField, Form, NoAnswer, Remark, Row, Table } from "./widgets";
import { counted, whole } from "./words";

const examples = {
  "bit-errors": "rate=1e-7",
  loss: "rate=1%",
  delay: "time=1ms",
  flap: "down=1s up=5s",
  degrade: "width=1x",
  slow: "rate=20M",
  stall: "",
  "black-hole": "",
  "dead-switch": "",
};

/** The target is the last word before any setting, whether or not a kind has been typed. */
function suggest(kind: keyof typeof examples): void {
  const words = state.typed.fault
    .split(" ")
    .filter((word) => word && !word.includes("=") && !(word in examples));
  type("fault", `${kind} ${words.at(-1) ?? "NODE:PORT"} ${examples[kind]}`.trim());
  focusField("fault");
}

/** Fills the form in with a fault at `place`, for the user to edit. */
export function draftFault(place: string): void {
  update({ tab: "Faults" });
  type("fault", place);
  suggest("bit-errors");
}

async function add(): Promise<void> {
  if (state.typed.fault.trim() !== "") {
    await ask("faults", { fault: state.typed.fault }, "POST");
    type("fault", "");
  }
}

async function startDrill(): Promise<void> {
  update({ marks: undefined });
  await ask("faults", { fault: "random", hidden: "true" }, "POST");
}

async function answer(): Promise<void> {
  const places = state.typed.answer.split(/[\s,]+/).filter(Boolean);
  update({ marks: await ask("faults/answer", { places }, "POST") });
  type("answer", "");
}

export function FaultsPanel(): JSX.Element {
  const { value, error } = live("faults");
  const hidden = value?.faults.filter(({ fault }) => fault === "hidden").length ?? 0;
  const rows = value?.faults.map(({ id, fault, state, hits }) => [
    fault,
    state,
    fault === "hidden" ? "" : whole(hits),
    <Action label="Clear" run={() => ask("faults", { id: String(id) }, "DELETE")} />,
  ]);
  return (
    <div>
      <Form label="Add" run={add}>
        <Field name="fault" label="Fault" hint="loss switch1:1 rate=1%" />
      </Form>
      <Row>
        {(Object.keys(examples) as (keyof typeof examples)[]).map((kind) => (
          <Button
            press={() => {
              suggest(kind);
            }}
          >
            {kind}
          </Button>
        ))}
      </Row>
      <Remark>Any fault of "weft fault add --help" can be typed here.</Remark>
      <h3>Injected</h3>
      <div id="injected">
        {rows === undefined && <NoAnswer error={error} />}
        {rows?.length === 0 && <Remark>None.</Remark>}
        {rows && rows.length > 0 && <Table headings={["fault", "state", "hits", ""]} rows={rows} />}
      </div>
      <h3>Drill</h3>
      <div id="drill">
        {hidden > 0 ? (
          <Form label="Answer" run={answer}>
            <Field
              name="answer"
              label="Answer"
              hint={`where ${counted(hidden, "hidden fault is", "hidden faults are")}`}
            />
          </Form>
        ) : (
          <Row>
            <Action label="Hide a random fault" run={startDrill} />
          </Row>
        )}
        {state.marks?.marks.map(({ place, fault }) => (
          <p class={fault === null ? "bad" : ""}>
            {place}: {fault === null ? "wrong" : `right, it was ${fault}`}
          </p>
        ))}
      </div>
    </div>
  );
}
