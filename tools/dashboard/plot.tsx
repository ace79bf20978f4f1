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
import { Component, h } from "preact";
import type { Sample } from "./api";
import { colourOf } from "./colours";

Chart.register(Legend, LinearScale, LineController, LineElement, PointElement, Tooltip);
// These colours are legible in both the light and the dark theme.
Chart.defaults.color = "#7b869b";
Chart.defaults.borderColor = "#7b869b33";

interface Properties {
  series: [label: string, key: keyof Sample][];
  words: (value: number) => string;
  /** The scale goes up to this even if the values do not. */
  least: number;
  history: Sample[];
}

export class Plot extends Component<Properties, object> {
  private chart?: Chart<"line", { x: number; y: number }[]>;
  /** When the plot was last drawn, if it had only zeros then. */
  private flatSince?: number;

  override componentDidMount(): void {
    const { words, least } = this.props;
    this.chart = new Chart(this.base.firstChild as HTMLCanvasElement, {
      type: "line",
      data: { datasets: [] },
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
    this.show();
  }

  override shouldComponentUpdate({ history }: Properties): boolean {
    return history !== this.props.history;
  }

  override componentDidUpdate(): void {
    this.show();
  }

  override componentWillUnmount(): void {
    this.chart?.destroy();
  }

  render(): JSX.Element {
    const labels = this.props.series.map(([label]) => label);
    return (
      <div class="plot">
        <canvas role="img" aria-label={`A plot of ${labels.join(" and ")}`} />
      </div>
    );
  }

  private show(): void {
    const { series, history } = this.props;
    const now = history.at(-1)?.time ?? 0;
    // Redraw an all-zero plot only every 10 s: most are, and drawing takes CPU from the guests.
    const flat = history.every((sample) => series.every(([, key]) => sample[key] === 0));
    if (!this.chart || (flat && this.flatSince !== undefined && now - this.flatSince < 10)) {
      return;
    }
    this.flatSince = flat ? now : undefined;
    this.chart.data.datasets = series.map(([label, key], index) => ({
      label,
      data: history.map((sample) => ({ x: sample.time - now, y: sample[key] })),
      borderColor: colourOf(index),
      borderWidth: 1.5,
      pointRadius: 0,
    }));
    this.chart.update();
  }
}
