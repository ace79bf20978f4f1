// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Finds nodes by name, description, GUID or LID, and ports as NODE:PORT.
import { ask, type Node } from "./api";
import { find, findAs, handler, make } from "./dom";
import type { Page } from "./page";

const mostShown = 10;

/** Lower is better, and Infinity is no match. */
function rank(node: Node, text: string): number {
  const name = node.name.toLowerCase();
  const lid = /^(?:lid\s*)?(\d+|0x[\da-f]{1,4})$/.exec(text)?.[1];
  const digits = text.replace(/^0x|:/g, "");
  const place = [
    name === text,
    lid !== undefined && node.lids.includes(Number(lid)),
    name.startsWith(text),
    name.includes(text),
    digits.length >= 4 && node.guid.includes(digits),
    node.description.toLowerCase().includes(text),
  ].indexOf(true);
  return place < 0 ? Infinity : place;
}

function matches(nodes: Node[], typed: string): Node[] {
  const text = typed.trim().toLowerCase();
  return nodes
    .map((node) => ({ node, rank: text === "" ? Infinity : rank(node, text) }))
    .filter((each) => each.rank !== Infinity)
    .sort((a, b) => a.rank - b.rank)
    .slice(0, mostShown)
    .map((each) => each.node);
}

export function startSearch(page: Page): void {
  const input = findAs("#search input", HTMLInputElement);
  const list = find("#matches");
  input.addEventListener("input", () => {
    list.replaceChildren(
      ...matches(page.fabric.nodes, input.value).map(({ name, lids, description }) =>
        make(
          "li",
          {},
          page.place(name),
          make("span", { className: "quiet" }, ` LID ${lids.join(", ") || "none"}, ${description}`),
        ),
      ),
    );
  });
  list.addEventListener("click", () => {
    list.replaceChildren();
  });
  find("#search").addEventListener(
    "submit",
    handler(async () => {
      const typed = input.value.trim();
      list.replaceChildren();
      // With no local match, ask the server: it also knows port GUIDs, and explains a bad name.
      await page.inspect(
        page.fabric.linkAt(typed)
          ? typed
          : (matches(page.fabric.nodes, typed)[0] ?? (await ask("node", { name: typed }))).name,
      );
    }),
  );
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
      event.preventDefault();
      input.focus();
      input.select();
    }
  });
}
