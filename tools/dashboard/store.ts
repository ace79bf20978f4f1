// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// All that the page knows. The page is a function of this, and is drawn again whenever it changes.
// No panel keeps a fact of its own: it asks for one with live() each time that it is drawn.
import {
  ask,
  queryOf,
  Refusal,
  type Answers,
  type Diagnosis,
  type Happening,
  type Marks,
  type Parameters,
  type Trace,
} from "./api";
import type { Doings, Measure } from "./fabric";
import type { Simulation } from "./simulation";

/** What the details are of. For cables, the nodes at one end, and at the other unless it is any. */
export type Subject =
  | { kind: "node" | "port"; name: string }
  | { kind: "cables"; title: string; from: number[]; to?: number[] };

export interface State {
  // From the stream of events.
  contact: "starting" | "live" | "silent" | "ended";
  /** When the last reading came, in milliseconds since 1970. */
  heardAt: number;
  /** Goes up with each reading, and after each change that the page makes. */
  tick: number;
  revision: string;
  doings: Doings;
  timeline: Happening[];

  // What the user has chosen or typed.
  tab: string;
  measure: Measure;
  isDark: boolean;
  subject?: Subject;
  /** The groups on the map that are open. */
  opened: ReadonlySet<string>;
  /** Goes up to have the map shown whole. */
  resets: number;
  search: string;
  suggestion: number;
  typed: Record<"from" | "to" | "fault" | "answer" | "pattern" | "hosts", string>;
  route?: { from: string; to: string };
  partition?: number;

  // What the user has asked for once. Each says when it was.
  trace?: { result?: Trace; time: number; packet: number; hop: number };
  diagnosis?: { result?: Diagnosis; time: number; revision: string; event: number };
  marks?: Marks;
  replay?: { simulation: Simulation; time: number; isPlaying: boolean };

  notice: string;
  /** The actions that have not ended yet. */
  pending: ReadonlySet<string>;
}

export let state: Readonly<State> = {
  contact: "starting",
  heardAt: Date.now(),
  tick: 0,
  revision: "",
  doings: new Map(),
  timeline: [],
  tab: "Details",
  measure: "load",
  isDark: false,
  opened: new Set(),
  resets: 0,
  search: "",
  suggestion: -1,
  typed: { from: "", to: "", fault: "", answer: "", pattern: "permutation", hosts: "" },
  notice: "",
  pending: new Set(),
};

interface Question {
  value?: unknown;
  error?: string;
  version?: string | number;
  isAsking?: boolean;
}

let questions = new Map<string, Question>();
let earlierQuestions = questions;
let draw: () => void = () => undefined;
let isDrawDue = false;

export function update(change: Partial<State> = {}): void {
  state = { ...state, ...change };
  if (!isDrawDue) {
    isDrawDue = true;
    queueMicrotask(() => {
      isDrawDue = false;
      // An answer is forgotten as soon as a drawing does not ask for it.
      [earlierQuestions, questions] = [questions, new Map<string, Question>()];
      draw();
    });
  }
}

export function onUpdate(listener: () => void): void {
  draw = listener;
  update();
}

/** The lab's answer, if it has come. It is asked for again with each reading, or each `version`. */
export function live<Path extends keyof Answers>(
  path: Path,
  parameters: Parameters = {},
  version: string | number = state.tick,
): { value?: Answers[Path]; error?: string } {
  const key = `${path}?${queryOf(parameters)}`;
  const question = questions.get(key) ?? earlierQuestions.get(key) ?? {};
  questions.set(key, question);
  const { revision } = (question.value ?? {}) as { revision?: string };
  if (!question.isAsking && ![question.version, revision].includes(version)) {
    question.isAsking = true;
    void ask(path, parameters)
      .then(
        (value) => Object.assign(question, { value, error: undefined }),
        // If the lab has gone, its last answer stays, and the banner says of when that is.
        (error: unknown) =>
          error instanceof Refusal &&
          Object.assign(question, { value: undefined, error: error.message }),
      )
      .then(() => {
        Object.assign(question, { version, isAsking: false });
        update();
      });
  }
  return question as { value?: Answers[Path]; error?: string };
}

/** Does what the user has asked for, unless that is being done already, and shows any error. */
export function act(name: string, action: () => Promise<unknown>): void {
  if (state.pending.has(name)) {
    return;
  }
  update({ notice: "", pending: new Set(state.pending).add(name) });
  void action()
    .catch((error: unknown) => {
      update({ notice: error instanceof Error ? error.message : String(error) });
    })
    .finally(() => {
      const pending = new Set([...state.pending].filter((each) => each !== name));
      update({ pending, tick: state.tick + 1 });
    });
}

export function type(field: keyof State["typed"], text: string): void {
  update({ typed: { ...state.typed, [field]: text } });
}

/** Shows a node or a port, by its name. */
export function inspect(name: string): void {
  update({ subject: { kind: name.includes(":") ? "port" : "node", name }, tab: "Details" });
}

/** Calls `make` again only when an argument is not the one that it was. */
export function remembered<Arguments extends unknown[], Result>(
  make: (...given: Arguments) => Result,
): (...given: Arguments) => Result {
  let last: [Arguments, Result] | undefined;
  return (...given) => {
    if (last === undefined || last[0].some((each, index) => each !== given[index])) {
      last = [given, make(...given)];
    }
    return last[1];
  };
}
