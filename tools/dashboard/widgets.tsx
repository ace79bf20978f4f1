// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The parts that panels are made of. A string is always a text node, so nothing from a fabric can
// become markup.
import { Component, h } from "preact";
import { act, inspect, state, type, type State } from "./store";

export type Content = JSX.Element | string | false | undefined | Content[];
export interface Parent {
  children?: Content;
}

/** Draws what `draw` returns, and again only when one of `given` is not the one that it was. */
export class Memo extends Component<{ given: unknown[]; draw: () => JSX.Element }, object> {
  override shouldComponentUpdate({ given }: this["props"]): boolean {
    return given.some((each, index) => each !== this.props.given[index]);
  }

  render(): JSX.Element {
    return this.props.draw();
  }
}

export function classes(names: Record<string, boolean>): string {
  return Object.keys(names)
    .filter((name) => names[name])
    .join(" ");
}

export function Remark({ children }: Parent): JSX.Element {
  return <p class="quiet">{children}</p>;
}

export function Row({ children }: Parent): JSX.Element {
  return <div class="row">{children}</div>;
}

export function Table({
  headings = [],
  rows,
}: {
  headings?: string[];
  rows: Content[][];
}): JSX.Element {
  return (
    <table>
      <tr>
        {headings.map((heading) => (
          <th>{heading}</th>
        ))}
      </tr>
      {rows.map((cells) => (
        <tr>
          {cells.map((cell) => (
            <td>{cell}</td>
          ))}
        </tr>
      ))}
    </table>
  );
}

/** For what changes only the page. */
export function Button({
  press,
  isPressed,
  children,
}: Parent & { press: () => void; isPressed?: boolean }): JSX.Element {
  return (
    <button type="button" aria-pressed={isPressed?.toString()} onClick={press}>
      {children}
    </button>
  );
}

/** For what needs the lab. The second click of a double click does nothing. */
export function Action({
  label,
  run,
}: {
  label: string;
  run: () => Promise<unknown>;
}): JSX.Element {
  const press = ({ detail }: MouseEvent) => {
    if (detail < 2) {
      act(label, run);
    }
  };
  return (
    <button type="button" disabled={state.contact !== "live"} onClick={press}>
      {label}
    </button>
  );
}

/** A row of fields, with an Action that Enter also starts. */
export function Form({
  label,
  run,
  children,
}: Parent & { label: string; run: () => Promise<unknown> }): JSX.Element {
  const onKeyDown = ({ key, target, repeat }: KeyboardEvent) => {
    if (
      key === "Enter" &&
      target instanceof HTMLInputElement &&
      !repeat &&
      state.contact === "live"
    ) {
      act(label, run);
    }
  };
  return (
    <div class="row" onKeyDown={onKeyDown}>
      {children}
      <Action label={label} run={run} />
    </div>
  );
}

export function valueOf({ target }: Event): string {
  return (target as HTMLInputElement).value;
}

export function Field({
  name,
  label,
  hint,
}: {
  name: keyof State["typed"];
  label: string;
  hint: string;
}): JSX.Element {
  const take = (event: Event) => {
    type(name, valueOf(event));
  };
  return (
    <input
      name={name}
      aria-label={label}
      placeholder={hint}
      value={state.typed[name]}
      onInput={take}
    />
  );
}

/** Once the page has been drawn. */
export function focusField(name: keyof State["typed"]): void {
  queueMicrotask(() => document.querySelector<HTMLElement>(`[name="${name}"]`)?.focus());
}

/** A node's or a port's name, which opens it. */
export function Place({
  name,
  label = name,
  skipsTab = false,
}: {
  name: string;
  label?: string;
  skipsTab?: boolean;
}): JSX.Element {
  const open = () => {
    inspect(name);
  };
  return (
    <button type="button" class="place" tabIndex={skipsTab ? -1 : 0} onClick={open}>
      {label}
    </button>
  );
}

/** Stands in for an answer that has not come, or is an error. */
export function NoAnswer({ error }: { error?: string }): JSX.Element {
  if (error !== undefined) {
    return <p class="bad">{error}</p>;
  }
  const hasContact = state.contact === "live" || state.contact === "starting";
  return <Remark>{hasContact ? "Asking the lab\u2026" : "The lab does not answer."}</Remark>;
}
