// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The panel that replays a simulation's result on the map.
import { h } from "preact";
import type { Fabric } from "./fabric";
import { readSimulation, tasksAt } from "./simulation";
import { act, state, update, type State } from "./store";
import { Button, Place, Remark, Row, Table, valueOf } from "./widgets";
import { counted, microseconds, percent } from "./words";

type Replay = NonNullable<State["replay"]>;

/** A whole run is played in this many steps, of 100 ms each. */
const steps = 100;
const mostLinks = 10;

let timer: number | undefined;

function show(replay?: Replay): void {
  clearTimeout(timer);
  update({ replay });
  if (replay?.isPlaying) {
    const end = replay.simulation.time_us;
    const time = Math.min(replay.time + end / steps, end);
    timer = setTimeout(show, 100, { ...replay, time, isPlaying: time < end });
  }
}

function Controls({ replay }: { replay: Replay }): JSX.Element {
  const { simulation, time, isPlaying } = replay;
  const end = simulation.time_us;
  const failed = simulation.tasks.filter((task) => task.state !== "done").length;
  const busiest = [...simulation.links].sort((a, b) => b.use - a.use).slice(0, mostLinks);
  const seek = (event: Event) => {
    show({ simulation, time: (end * Number(valueOf(event))) / steps, isPlaying: false });
  };
  return (
    <div id="replay">
      <h2>
        {simulation.workload}, on {simulation.topology}
      </h2>
      <Row>
        <Button
          press={() => {
            show({ simulation, time: time < end ? time : 0, isPlaying: !isPlaying });
          }}
        >
          {isPlaying ? "Pause" : "Play"}
        </Button>
        <input
          type="range"
          name="time"
          aria-label="Time"
          max={steps}
          value={String(Math.round((steps * time) / end))}
          onInput={seek}
        />
        <Button
          press={() => {
            show();
          }}
        >
          Back to the lab
        </Button>
      </Row>
      <p>
        At {microseconds(time)} of {microseconds(end)} of simulated time,{" "}
        {counted(tasksAt(simulation, time).length, "task is", "tasks are")} running, of{" "}
        {String(simulation.tasks.length)}.
      </p>
      {failed > 0 && <p class="bad">{counted(failed, "task")} failed or did not finish.</p>}
      <Remark>
        Hosts that are at work are marked, and arcs join the ends of flows. The cables have their
        averages over the whole run.
      </Remark>
      <h3>Busiest links</h3>
      <Table
        headings={["from", "to", "use", "waits"]}
        rows={busiest.map(({ from, to, use, waiting }) => [
          <Place name={from} />,
          to,
          percent(use),
          percent(waiting),
        ])}
      />
    </div>
  );
}

export function ReplayPanel({ fabric }: { fabric: Fabric }): JSX.Element {
  const open = ({ target }: Event) => {
    const input = target as HTMLInputElement;
    const file = input.files?.[0];
    if (file) {
      act("replay", async () => {
        const bytes = await file.arrayBuffer();
        input.value = ""; // so that the same file can be chosen again
        show({ simulation: readSimulation(file.name, bytes, fabric), time: 0, isPlaying: false });
      });
    }
  };
  return (
    <div>
      <Remark>
        Choose what "weft sim --json" printed for this lab's topology. The file stays in the
        browser.
      </Remark>
      <Row>
        <input type="file" name="result" aria-label="A simulation's result" onChange={open} />
      </Row>
      {state.replay && <Controls replay={state.replay} />}
    </div>
  );
}
