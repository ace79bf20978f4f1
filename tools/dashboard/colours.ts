// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How links are coloured.
import { interpolateRgbBasis } from "d3-interpolate";
import { doingAt, type Doings, type Measure } from "./fabric";
import type { Bundle } from "./units";
import { bitRate, percent, whole } from "./words";

/** These colours are visible in both the light and the dark theme. */
export const ramp = ["#2f9be0", "#21b58b", "#e9b51c", "#f2611c"];
export const colourOf = interpolateRgbBasis(ramp);

/** A scale ends at the largest value, but at `least` or more, so an idle fabric looks idle. */
const scales = {
  load: { least: 1e7, noticed: 0.002, words: bitRate },
  waiting: { least: 1, noticed: 0.01, words: percent },
  errors: { least: 10, noticed: 0, words: (rate: number) => `${whole(rate)} errors/s` },
};

export interface Heat {
  /** For each bundle, its worst port's share of the scale, in 32 steps; undefined if it is idle. */
  shares: (number | undefined)[];
  /** What the scale's end stands for. */
  top: string;
}

export function heatOf(bundles: Bundle[], doings: Doings, measure: Measure): Heat {
  const { least, noticed, words } = scales[measure];
  const values = bundles.map(({ links }) =>
    links.reduce(
      (most, { a, b }) => Math.max(most, doingAt(doings, a)[measure], doingAt(doings, b)[measure]),
      0,
    ),
  );
  const top = values.reduce((a, b) => Math.max(a, b), least);
  return {
    shares: values.map((value) =>
      value / top > noticed ? Math.round((32 * value) / top) / 32 : undefined,
    ),
    top: words(top),
  };
}
