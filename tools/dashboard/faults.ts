// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The panel that adds, lists and clears faults, in the syntax of "weft fault".
import { ask } from "./api";
import { button, handler, heading, make, remark, row, table } from "./dom";
import type { Page, Panel } from "./page";
import { whole } from "./words";

const examples: [kind: string, words: string][] = [
  ["bit-errors", "rate=1e-7"],
  ["loss", "rate=1%"],
  ["flap", "down=1s up=5s"],
  ["degrade", "width=1x"],
  ["slow", "rate=20M"],
  ["stall", ""],
  ["black-hole", ""],
  ["dead-switch", ""],
];

export class FaultsPanel implements Panel {
  readonly title = "Faults";
  private target = "NODE:PORT";
  private readonly words = make("input", {
    name: "fault",
    placeholder: "loss switch1:1 rate=1%",
    ariaLabel: "Fault",
  });
  private readonly list = make("div", { id: "injected" });
  private listed = "";
  readonly element = make(
    "section",
    { id: "faults" },
    make(
      "form",
      { onsubmit: handler(() => this.add()) },
      row(this.words, make("button", {}, "Add")),
    ),
    row(
      ...examples.map((example) =>
        button(example[0], () => {
          this.suggest(example);
        }),
      ),
    ),
    remark('Any fault of "weft fault add --help" can be typed here.'),
    heading("Injected"),
    this.list,
  );

  constructor(private readonly page: Page) {}

  /** Prefills the form with a fault at `place`, for the user to edit. */
  async draft(place: string): Promise<void> {
    this.target = place;
    const shown = this.page.show(this);
    this.suggest(["bit-errors", "rate=1e-7"]);
    await shown;
  }

  appear(): Promise<void> {
    return this.tick();
  }

  async tick(): Promise<void> {
    const { faults } = await ask("faults");
    const listed = faults.map(({ id }) => id).join();
    if (listed === this.listed && this.list.contains(document.activeElement)) {
      return; // redrawing would take the focus from a button in the list
    }
    this.listed = listed;
    const rows = faults.map(({ id, fault, state, hits }) => [
      fault,
      state,
      whole(hits),
      button("Clear", () => this.clear(id)),
    ]);
    this.list.replaceChildren(
      rows.length > 0 ? table(["fault", "state", "hits", ""], rows) : remark("None."),
    );
  }

  private suggest([kind, words]: [string, string]): void {
    this.words.value = `${kind} ${this.target} ${words}`.trim();
    this.words.focus();
  }

  private async add(): Promise<void> {
    await ask("faults", { fault: this.words.value }, "POST");
    await this.tick();
  }

  private async clear(id: number): Promise<void> {
    await ask("faults", { id: String(id) }, "DELETE");
    this.words.focus();
    await this.tick();
  }
}
