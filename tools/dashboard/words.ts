// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Formats numbers for display.
import { format } from "d3-format";

export const whole = format(",.0f");
export const percent = format(".0%");

export function bitRate(bitsPerSecond: number): string {
  return format(".3~s")(Math.round(bitsPerSecond)).replace(/[kMGT]?$/, " $&b/s");
}

export function counted(count: number, one: string, several = `${one}s`): string {
  return `${whole(count)} ${count === 1 ? one : several}`;
}

export function pkey(key: number): string {
  return `0x${key.toString(16).padStart(4, "0")}`;
}

export function byteCount(bytes: number): string {
  return format(".3~s")(bytes).replace(/[kMGT]?$/, " $&B");
}

export function microseconds(time: number): string {
  return format(".3~s")(time / 1e6).replace(/[nµm]?$/, " $&s");
}

/** The time of day, from milliseconds since 1970. */
export function clock(time: number): string {
  return new Date(time).toLocaleTimeString("en-GB");
}

export function exactClock(time: number): string {
  return `${clock(time)}.${format("03")(Math.floor(time % 1000))}`;
}
