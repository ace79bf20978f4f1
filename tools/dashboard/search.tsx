// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Finds nodes by a part of their name, description or GUID, or by their LID. What is entered goes to
// the lab first, so that it means what it means to the weft command.
import { h } from "preact";
import { ask, type Node } from "./api";
import type { Fabric } from "./fabric";
import { act, inspect, remembered, state, update } from "./store";
import { valueOf } from "./widgets";

const mostShown = 10;

/** Lower is better, and Infinity is no match. */
function rank(node: Node, text: string): number {
  const name = node.name.toLowerCase();
  const lid = /^(?:lid\s*)?(\d+|0x[\da-f]{1,4})$/.exec(text)?.[1];
  const digits = text.replace(/^(0x|[hsr]-)|:/g, "");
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

const matches = remembered((nodes: Node[], typed: string): Node[] => {
  const text = typed.trim().toLowerCase();
  return (text === "" ? [] : nodes)
    .map((node) => ({ node, rank: rank(node, text) }))
    .filter((each) => each.rank !== Infinity)
    .sort((a, b) => a.rank - b.rank)
    .slice(0, mostShown)
    .map((each) => each.node);
});

function open(name: string): void {
  update({ search: "", suggestion: -1 });
  inspect(name);
}

async function find(fabric: Fabric, typed: string): Promise<void> {
  const [match] = matches(fabric.nodes, typed);
  const place = await ask("place", { name: typed }).catch((error: unknown) => {
    if (match === undefined) {
      throw error;
    }
    return { nodes: [match.name], port: null };
  });
  const [first = ""] = place.nodes;
  const host = fabric.thingAt(first);
  open(place.port ?? first);
  if (host && place.nodes.length > 1) {
    update({ subject: { kind: "cables", title: host.name, from: host.nodes } });
  }
}

export function Search({ fabric }: { fabric: Fabric }): JSX.Element {
  const { search, suggestion } = state;
  const found = matches(fabric.nodes, search);
  const takeKey = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const chosen = found[suggestion];
    if (step !== undefined && found.length > 0) {
      update({
        suggestion: (Math.max(suggestion, step > 0 ? -1 : 0) + step + found.length) % found.length,
      });
      event.preventDefault();
    } else if (event.key === "Enter" && chosen) {
      open(chosen.name);
    } else if (event.key === "Enter" && search.trim() !== "") {
      act("search", () => find(fabric, search.trim()));
    }
  };
  return (
    <div id="search" role="search">
      <input
        type="search"
        role="combobox"
        aria-label="Search"
        aria-controls="matches"
        aria-expanded={String(found.length > 0)}
        aria-activedescendant={suggestion < 0 ? undefined : `match${String(suggestion)}`}
        placeholder="Name, port, GUID or LID  ( / )"
        autocomplete="off"
        value={search}
        onInput={(event) => {
          update({ search: valueOf(event), suggestion: -1 });
        }}
        onKeyDown={takeKey}
      />
      <ul id="matches" role="listbox" aria-label="Matches">
        {found.map(({ name, lids, description }, index) => (
          <li
            id={`match${String(index)}`}
            role="option"
            aria-selected={String(index === suggestion)}
            onClick={() => {
              open(name);
            }}
          >
            <b>{name}</b>{" "}
            <span class="quiet">
              {lids.length > 0 && `LID ${lids.join(", ")}, `}
              {description}
            </span>
          </li>
        ))}
      </ul>
    </div>
  );
}

export function searchOnSlash(event: KeyboardEvent): void {
  if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
    event.preventDefault();
    document.querySelector<HTMLInputElement>("#search input")?.select();
    document.querySelector<HTMLInputElement>("#search input")?.focus();
  }
}
