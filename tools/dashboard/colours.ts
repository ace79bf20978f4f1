// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How links are coloured, and the legend that says so.
import { interpolateRgbBasis } from "d3-interpolate";
import { find, make } from "./dom";
import type { Doing } from "./fabric";
import { bitRate, percent, whole } from "./words";

export type Measure = keyof Doing;

/** These colours are visible in both the light and the dark theme. */
const ramp = ["#2f9be0", "#21b58b", "#e9b51c", "#f2611c"];
export const colourOf = interpolateRgbBasis(ramp);

/** A scale ends at the largest value, but at `least` or more, so an idle fabric looks idle. */
const scales = {
  load: { least: 1e7, noticed: 0.002, words: bitRate },
  waiting: { least: 1, noticed: 0.01, words: percent },
  errors: { least: 10, noticed: 0, words: (rate: number) => `${whole(rate)} errors/s` },
};

/** Draws the legend. Returns each value as a fraction of the scale, or undefined if idle. */
export function scale(measure: Measure, values: number[]): (number | undefined)[] {
  const { least, noticed, words } = scales[measure];
  const top = values.reduce((a, b) => Math.max(a, b), least);
  const bar = make("span");
  bar.style.background = `linear-gradient(to right, ${ramp.join()})`;
  find("#legend").replaceChildren("0", bar, words(top));
  return values.map((value) => (value / top > noticed ? value / top : undefined));
}
