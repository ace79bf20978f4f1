// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Short names for units that stand side by side, which still tell them apart.
import { byName, type Thing } from "./fabric";
import type { Unit } from "./units";

const longest = 15;

/** The first and the last by name, of those that have a name and not just a GUID. */
export function rangeOf(things: Thing[]): [string, string] {
  const named = things.filter(({ name }) => !/-[\da-f]{16}$/.test(name));
  const sorted = [...(named.length > 0 ? named : things)].sort(byName);
  return [sorted[0]?.name ?? "", sorted.at(-1)?.name ?? ""];
}

/** Such as "node1–18". */
function nameOf({ things }: Unit): string {
  const [first, last] = rangeOf(things);
  const stem = first.replace(/\d+$/, "");
  if (things.length === 1) {
    return first;
  }
  return first !== last && stem === last.replace(/\d+$/, "")
    ? `${first}\u2013${last.slice(stem.length)}`
    : `${first}+`;
}

/** A long name loses the words that most of the names have, the shortest first, and then its middle. */
export function nameUnits(units: Unit[]): void {
  const names = units.map(nameOf);
  const counts = new Map<string, number>();
  for (const word of names.flatMap((name) => [...new Set(name.split("-"))])) {
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  const isCommon = (word: string) => (counts.get(word) ?? 0) > Math.max(0.7 * names.length, 1);
  const shorten = (name: string) => {
    const words = name.split("-");
    const joined = () => words.join("-").replace(/(-?\u2026-?)+/g, "\u2026");
    for (const word of words
      .slice(0, -1)
      .filter(isCommon)
      .sort((a, b) => a.length - b.length)) {
      words[words.indexOf(word)] = joined().length > longest ? "\u2026" : word;
    }
    const less = joined();
    return less.length > longest ? `${less.slice(0, 6)}\u2026${less.slice(7 - longest)}` : less;
  };
  const short = names.map(shorten);
  const uses = new Map<string, number>();
  short.forEach((name) => uses.set(name, (uses.get(name) ?? 0) + 1));
  units.forEach((unit, index) => {
    unit.label = (uses.get(short[index] ?? "") === 1 ? short[index] : names[index]) ?? "";
  });
}
