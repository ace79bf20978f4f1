// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Puts the dashboard together, and draws it whenever the store changes.
import { h, render } from "preact";
import type { Answers } from "./api";
import { Details } from "./details";
import { DiagnosisPanel } from "./diagnosis";
import { followEvents } from "./events";
import { Fabric, type Measure } from "./fabric";
import { FaultsPanel } from "./faults";
import { Overview } from "./overview";
import { PartitionsPanel } from "./partitions";
import { ReplayPanel } from "./replay";
import { RoutePanel } from "./route";
import { Search, searchOnSlash } from "./search";
import { live, onUpdate, remembered, state, update } from "./store";
import { Timeline } from "./timeline";
import { TrafficPanel } from "./traffic";
import type { Room } from "./units";
import { Button, valueOf } from "./widgets";
import { clock } from "./words";

const panels: Record<string, (given: { fabric: Fabric }) => JSX.Element> = {
  Details,
  Route: RoutePanel,
  Faults: FaultsPanel,
  Traffic: TrafficPanel,
  Partitions: PartitionsPanel,
  Diagnosis: DiagnosisPanel,
  Replay: ReplayPanel,
};

/** The height of the line beneath the map, as in style.css. */
const legendHeight = 28;
let room: Room | undefined;

const fabricOf = remembered(
  (map?: Answers["fabric"]) => new Fabric(map?.nodes ?? [], map?.links ?? []),
);

function resetView(): void {
  update({ opened: new Set(), subject: undefined, partition: undefined, resets: state.resets + 1 });
}

function switchTheme(): void {
  update({ isDark: !state.isDark });
  localStorage.setItem("theme", state.isDark ? "dark" : "light");
}

/** It stays for as long as the page is not live. */
function Banner(): JSX.Element {
  const causes = {
    starting: "",
    live: "",
    silent: 'The lab or its "weft web" has fallen silent',
    ended: 'The lab or its "weft web" has stopped',
  };
  const cause = causes[state.contact];
  return (
    <p id="banner" role="alert" hidden={cause === ""}>
      {cause && `Not live. ${cause}, and this is how it stood at ${clock(state.heardAt)}.`}
    </p>
  );
}

function Page(): JSX.Element {
  const lab = live("lab", {}, 0).value;
  const map = live("fabric", {}, state.revision);
  const fabric = fabricOf(map.value);
  const panel = panels[state.tab] ?? Details;
  const notice = map.error ?? state.notice;
  document.title = lab ? `${lab.name} \u2013 weft` : "weft";
  document.documentElement.classList.toggle("dark", state.isDark);
  return (
    <div id="page" class={state.contact}>
      <header>
        <h1>
          weft <span id="lab">{lab && map.value && `${lab.name}: ${lab.topology}`}</span>
        </h1>
        <Search fabric={fabric} />
        <label>
          Colour by{" "}
          <select
            id="measure"
            value={state.measure}
            onChange={(event) => {
              update({ measure: valueOf(event) as Measure });
            }}
          >
            {["load", "waiting", "errors"].map((measure) => (
              <option>{measure}</option>
            ))}
          </select>
        </label>
        <Button press={resetView}>Reset view</Button>
        <Button press={switchTheme}>Light / dark</Button>
      </header>
      <Banner />
      <main>
        {room && map.value && <Overview fabric={fabric} room={room} />}
        <p
          id="notice"
          role="alert"
          hidden={notice === ""}
          onClick={() => {
            update({ notice: "" });
          }}
        >
          {notice}
        </p>
      </main>
      <aside>
        <nav id="tabs" aria-label="Panels">
          {Object.keys(panels).map((tab) => (
            <Button
              isPressed={tab === state.tab}
              press={() => {
                update({ tab, notice: "" });
              }}
            >
              {tab}
            </Button>
          ))}
        </nav>
        <div id="panels">
          <section key={state.tab} id={state.tab.toLowerCase() + "-panel"}>
            {panel({ fabric })}
          </section>
        </div>
      </aside>
      <footer>
        <h2>Timeline</h2>
        <Timeline />
      </footer>
    </div>
  );
}

const theme = localStorage.getItem("theme");
update({
  isDark: theme === null ? matchMedia("(prefers-color-scheme: dark)").matches : theme === "dark",
});

const page = render(<Page />, document.body);
onUpdate(() => render(<Page />, document.body, page));
const observer = new ResizeObserver(([entry]) => {
  room = entry && {
    width: entry.contentRect.width,
    height: entry.contentRect.height - legendHeight,
  };
  update();
});
page.querySelectorAll("main").forEach((main) => {
  observer.observe(main);
});
document.addEventListener("keydown", searchOnSlash);
followEvents();
