// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Building the page. A string is always a text node, so nothing from a fabric can become markup.

export type Child = Node | string;

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function find(selector: string): HTMLElement {
  return findAs(selector, HTMLElement);
}

export function findAs<Kind>(selector: string, kind: new () => Kind): Kind {
  const element = document.querySelector(selector);
  if (!(element instanceof kind)) {
    throw new Error(`the page has no ${selector}`);
  }
  return element;
}

export function notify(text: string): void {
  find("#notice").textContent = text;
}

/** Runs `action`, and shows the error message if it fails. */
export function attempt(action: () => Promise<void> | void): void {
  Promise.resolve()
    .then(action)
    .catch((error: unknown) => {
      notify(error instanceof Error ? error.message : String(error));
    });
}

/** Makes an event handler for a user's action. It first clears the previous error message. */
export function handler(action: () => Promise<void> | void): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    notify("");
    attempt(action);
  };
}

export function button(
  label: string,
  action: () => Promise<void> | void,
  className = "",
): HTMLButtonElement {
  return make("button", { type: "button", className, onclick: handler(action) }, label);
}

/** Shows one of several buttons as the one that is pressed. */
export function press(buttons: HTMLElement[], pressed: number): void {
  buttons.forEach((each, index) => {
    each.setAttribute("aria-pressed", String(index === pressed));
  });
}

export function row(...children: Child[]): HTMLElement {
  return make("div", { className: "row" }, ...children);
}

export function remark(...children: Child[]): HTMLElement {
  return make("p", { className: "quiet" }, ...children);
}

export function heading(text: string): HTMLElement {
  return make("h3", {}, text);
}

export function table(headings: string[], rows: Child[][]): HTMLElement {
  const line = (tag: "th" | "td", cells: Child[]) =>
    make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  return make("table", {}, line("th", headings), ...rows.map((cells) => line("td", cells)));
}
