// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Puts the dashboard together, and feeds it from the server's stream of events.
import { ask, openEvents, type Activity, type Happening } from "./api";
import type { Measure } from "./colours";
import { Details } from "./details";
import { DiagnosisPanel } from "./diagnosis";
import { attempt, find, findAs, notify } from "./dom";
import { Fabric } from "./fabric";
import { FaultsPanel } from "./faults";
import { Page } from "./page";
import { PartitionsPanel } from "./partitions";
import { RoutePanel } from "./route";
import { startSearch } from "./search";
import { addToTimeline } from "./timeline";
import { counted, whole } from "./words";

/** Runs `work` one at a time. Calls made during a run are merged into one further run. */
function coalesced(work: () => Promise<void>): () => void {
  let wanted = 0;
  return () => {
    if (wanted++ > 0) {
      return;
    }
    attempt(async () => {
      try {
        for (let done = 0; done < wanted;) {
          done = wanted;
          await work();
        }
      } finally {
        wanted = 0;
      }
    });
  };
}

/** Loads the fabric into the page, and returns the fabric's revision. */
async function loadFabric(page: Page): Promise<string> {
  const { revision, nodes, links } = await ask("fabric");
  page.setFabric(new Fabric(nodes, links, page.fabric));
  const switches = nodes.filter((node) => node.type === "switch").length;
  const inactive = links.filter((link) => link.state !== "Active").length;
  find("#summary").textContent =
    `${counted(nodes.filter((node) => node.type === "hca").length, "HCA")}, ${counted(switches, "switch", "switches")}, ${counted(links.length, "cable")}` +
    (inactive > 0 ? `, of which ${whole(inactive)} not Active` : "");
  return revision;
}

function followEvents(page: Page, route: RoutePanel, revision: string): void {
  const events = openEvents();
  const reload = coalesced(async () => {
    revision = await loadFabric(page);
  });
  const tick = coalesced(async () => {
    await Promise.all([page.tick(), route.refresh()]);
  });
  events.addEventListener("fabric", ({ data }: MessageEvent<string>) => {
    if ((JSON.parse(data) as { revision: string }).revision !== revision) {
      reload();
    }
  });
  events.addEventListener("activity", ({ data }: MessageEvent<string>) => {
    page.fabric.take(JSON.parse(data) as Activity);
    tick();
  });
  for (const kind of ["link", "trap", "sweep", "fault"]) {
    events.addEventListener(kind, ({ data }: MessageEvent<string>) => {
      addToTimeline(page, JSON.parse(data) as Happening);
    });
  }
  events.addEventListener("error", () => {
    notify('The lab or its "weft web" has stopped. This is how it last stood.');
    events.onopen = () => {
      location.reload();
    }; // reload on reconnection, since it may be another lab by then
  });
}

function startTheme(): void {
  const { classList } = document.documentElement;
  const chosen = localStorage.getItem("theme");
  classList.toggle(
    "dark",
    chosen === null ? matchMedia("(prefers-color-scheme: dark)").matches : chosen === "dark",
  );
  find("#theme").onclick = () => {
    localStorage.setItem("theme", classList.toggle("dark") ? "dark" : "light");
  };
}

async function start(): Promise<void> {
  startTheme();
  const page = new Page();
  const route = new RoutePanel(page);
  const faults = new FaultsPanel(page);
  const details = new Details(page, route, faults);
  page.inspect = (place) => details.inspect(place);
  page.inspectLinks = (links) => {
    details.inspectLinks(links);
  };
  page.setPanels([details, route, faults, new PartitionsPanel(page), new DiagnosisPanel(page)]);
  startSearch(page);
  const measure = findAs("#measure", HTMLSelectElement);
  measure.onchange = () => {
    page.measure = measure.value as Measure;
    page.colour();
  };
  find("#fold").onclick = () => {
    page.resetView();
  };
  addEventListener("resize", () => {
    page.draw();
  });

  const [lab, revision] = await Promise.all([ask("lab"), loadFabric(page), page.show(details)]);
  find("#lab").textContent = `${lab.name}: ${lab.topology}`;
  document.title = `${lab.name} \u2013 weft`;
  followEvents(page, route, revision);
}

attempt(start);
