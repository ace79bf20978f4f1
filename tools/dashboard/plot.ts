// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A small plot of a port's last two minutes.
import {
  Chart,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
} from "chart.js";
import type { Sample } from "./api";
import { colourOf } from "./colours";
import { make } from "./dom";

Chart.register(Legend, LinearScale, LineController, LineElement, PointElement, Tooltip);
// These colours are legible in both the light and the dark theme.
Chart.defaults.color = "#7b869b";
Chart.defaults.borderColor = "#7b869b33";

export class Plot {
  private readonly canvas = make("canvas");
  readonly element = make("div", { className: "plot" }, this.canvas);
  private readonly chart: Chart<"line", { x: number; y: number }[]>;
  /** When the plot was last drawn, if it had only zeros then. */
  private flatSince?: number;

  /** The scale goes up to `least` even if the values do not. */
  constructor(
    private readonly series: [string, keyof Sample][],
    words: (value: number) => string,
    least: number,
  ) {
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute(
      "aria-label",
      `A plot of ${series.map(([label]) => label).join(" and ")}`,
    );
    this.chart = new Chart(this.canvas, {
      type: "line",
      data: {
        datasets: series.map(([label], index) => ({
          label,
          data: [],
          borderColor: colourOf(index),
          borderWidth: 1.5,
          pointRadius: 0,
        })),
      },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", intersect: false },
        plugins: {
          legend: { align: "end", labels: { boxWidth: 12, boxHeight: 0, padding: 6 } },
          tooltip: { callbacks: { title: () => "", label: (item) => words(item.parsed.y) } },
        },
        scales: {
          x: {
            type: "linear",
            min: -120,
            max: 0,
            ticks: { stepSize: 30, callback: (value) => `${String(value)} s` },
          },
          y: {
            min: 0,
            suggestedMax: least,
            afterFit: (axis) => {
              axis.width = 70;
            },
            ticks: { maxTicksLimit: 3, callback: (value) => words(Number(value)) },
          },
        },
      },
    });
  }

  show(history: Sample[]): void {
    const now = history.at(-1)?.time ?? 0;
    // Redraw an all-zero plot only every 10 s: most are, and drawing takes CPU from the guests.
    const flat = history.every((sample) => this.series.every(([, key]) => sample[key] === 0));
    if (flat && this.flatSince !== undefined && now - this.flatSince < 10) {
      return;
    }
    this.flatSince = flat ? now : undefined;
    this.series.forEach(([, key], index) => {
      Object.assign(this.chart.data.datasets[index] ?? {}, {
        data: history.map((sample) => ({ x: sample.time - now, y: sample[key] })),
      });
    });
    this.chart.update();
  }
}
