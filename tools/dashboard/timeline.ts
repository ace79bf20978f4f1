// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The list of links' changes, traps, sweeps and faults, with the newest on top.
import type { Happening } from "./api";
import { find, make } from "./dom";
import type { Page } from "./page";

const mostKept = 500;
const clock = new Intl.DateTimeFormat("en-GB", {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
});

export function addToTimeline(page: Page, { time, kind, place, text }: Happening): void {
  const list = find("#timeline");
  const where = page.place(place ?? "");
  where.tabIndex = -1; // avoids hundreds of Tab stops; keyboard users have the search
  list.prepend(
    make(
      "li",
      { className: kind },
      make("time", {}, clock.format(time * 1000)),
      make("span", { className: "kind" }, kind),
      where,
      make("span", {}, text),
    ),
  );
  if (list.childElementCount > mostKept) {
    list.lastElementChild?.remove();
  }
}
