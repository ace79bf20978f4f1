// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The panel of "weft diagnose".
import { ask } from "./api";
import { button, make, remark, row } from "./dom";
import type { Page, Panel } from "./page";

export class DiagnosisPanel implements Panel {
  readonly title = "Diagnosis";
  private readonly findings = make("div", { id: "findings", ariaLive: "polite" });
  readonly element = make(
    "section",
    {},
    row(button("Diagnose", () => this.diagnose())),
    this.findings,
  );

  constructor(private readonly page: Page) {}

  private async diagnose(): Promise<void> {
    this.findings.replaceChildren(remark("Watching the counters for a few seconds\u2026"));
    const { findings, unchecked } = await ask("diagnosis");
    this.findings.replaceChildren(
      ...findings.map(({ kind, place, message }) =>
        make(
          "p",
          {},
          make("b", { className: "bad" }, kind),
          " at ",
          this.page.place(place),
          `: ${message}`,
        ),
      ),
      ...(findings.length === 0 ? [remark("Nothing is wrong with what was checked.")] : []),
      ...unchecked.map((matter) => remark(`Not checked: ${matter}.`)),
    );
  }
}
