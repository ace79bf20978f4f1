# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The dashboard, in headless Chromium."""

import contextlib
import itertools
import math
import re

import pytest
from selenium.webdriver import ActionChains, Keys

from labs import CLUSTER, EXAMPLES, eventually, stopped
from websites import chromium, serving, texts


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextlib.contextmanager
def dashboard(lab, browser, with_token=True):
    with serving(lab) as site:
        browser.get(f"{site.url}/" + f"#token={site.token}" * with_token)
        eventually(lambda: texts(browser, ".live .unit"), "the page")
        yield
        errors = [each for each in browser.get_log("browser") if each["source"] != "network"]
        browser.get("about:blank")
    assert errors == []


def type_keys(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def click(browser, label, within="panels"):
    path = f"//*[@id='{within}']//button[not(@disabled)][starts-with(., '{label}')]"

    eventually(lambda: browser.find_elements("xpath", path), label)
    browser.find_element("xpath", path).click()


def choose(browser, kind, title):
    """A unit or a bundle on the map, where others may cover its middle."""
    script = """const found = [...document.querySelectorAll(`.${arguments[0]} title`)]
        .find(each => each.textContent.startsWith(arguments[1]));
        return found?.parentNode.dispatchEvent(new MouseEvent("click", {bubbles: true}))"""
    eventually(lambda: browser.execute_script(script, kind, title), title)


def fill(browser, name, *keys):
    browser.find_element("name", name).send_keys(Keys.CONTROL, "a", Keys.NULL, *keys)


def rows_of(browser):
    script = """return [...document.querySelectorAll("#panels tr:has(td)")]
        .map(row => [...row.cells].map(cell => cell.textContent))"""
    return browser.execute_script(script)


def centres(browser):
    script = """return [...document.querySelectorAll(".unit")].map(unit => {
        const {e, f} = unit.getCTM();
        return [unit.firstChild.textContent, [e, f]]})"""
    return dict(browser.execute_script(script))


def legible_names(browser):
    """The names on the map, none of which may be small, cut off, or over another or the legend."""
    script = """const map = document.querySelector("#map").getBoundingClientRect();
        const names = [...document.querySelectorAll("#map .name")];
        const covers = (one, other) => {
            const into = other.getCTM().inverse().multiply(one.getCTM());
            const [own, box] = [one.getBBox(), other.getBBox()];
            return [...one.textContent].some((_, index, all) => {
                const x = own.x + own.width * (index + 0.5) / all.length;
                const at = new DOMPoint(x, 0).matrixTransform(into);
                return at.x > box.x && at.x < box.x + box.width && Math.abs(at.y) < 10;
            });
        };
        return names.map(name => {
            const {left, top, right, bottom} = name.getBoundingClientRect();
            const {a, b} = name.getCTM();
            return [
                name.textContent,
                parseFloat(getComputedStyle(name).fontSize) * Math.hypot(a, b) > 10.9,
                left >= map.left && top >= map.top && right <= map.right && bottom <= map.bottom,
                !names.some(other => other !== name && covers(name, other)),
            ];
        })"""
    names = browser.execute_script(script)
    assert [each for each in names if not all(each)] == []
    assert len({name for name, *_ in names}) == len(names)
    legend, whole = (browser.find_element("id", each).rect for each in ("legend", "map"))
    assert legend["y"] >= whole["y"] + whole["height"]
    return [name for name, *_ in names]


def expect(browser, selector, text):
    eventually(lambda: any(text in each for each in texts(browser, selector)), f"{text} to show")


def search(browser, text, name):
    browser.execute_script("document.activeElement.blur()")
    type_keys(browser, "/", text, Keys.ENTER)
    eventually(lambda: texts(browser, ".chosen title") == [name], f"{name} to be found")


def test_a_pulled_cable_changes_a_lit_route_and_the_traffic_moves(own_lab, browser):
    def shown_route():
        return [hop.split(" ")[0] for hop in texts(browser, "#hops li")]

    def lit_and_loaded():
        lit = set(texts(browser, ".lit.bundle title"))
        return len(lit) == 4 and lit == set(texts(browser, ".hot.bundle title"))

    own_lab.up_without_guests("spine-leaf:16,leaves=4,spines=2,links=1,rate=100M")
    own_lab.must("traffic", "start", "pairs", "node3", "node14")
    with dashboard(own_lab, browser):
        search(browser, "node3", "node3")
        expect(browser, "#panels td", "RTS")
        click(browser, "Route from here")
        search(browser, f"lid {own_lab.port('node14')['lid']}", "node14")
        click(browser, "Route to here")
        before = own_lab.route("node3", "node14")
        eventually(lambda: shown_route() == before, "the route")
        eventually(lit_and_loaded, "the traffic to show on it")

        click(browser, before[1], "hops")
        expect(browser, "#panels td", "PortXmitWait")
        click(browser, "Pull the cable")
        click(browser, "Route", "tabs")
        eventually(lambda: len(shown_route()) == 4 and shown_route() != before, "a new route")
        assert before[1] not in shown_route()
        expect(browser, ".broken.bundle title", before[1])
        eventually(lit_and_loaded, "the traffic to move")
        for event in "is down", "trap 128", "a subnet manager has set":
            expect(browser, "#timeline li", event)
        own_lab.must("sm", "reload")  # which returns when no table is being written
        eventually(lambda: shown_route() == own_lab.route("node3", "node14"), "ibtracert's route")

        click(browser, "Follow the next message")
        expect(browser, "#headers td", "DMALen")
        click(browser, shown_route()[2], "packets")
        expect(browser, "#headers p", f"From {shown_route()[2]} to")
        click(browser, "RC Acknowledge")
        expect(browser, "#headers td", "AETH")


def test_faults_partitions_and_a_diagnosis(own_lab, browser):
    own_lab.up_without_guests(EXAMPLES / "tenants/lab.toml")
    with dashboard(own_lab, browser):
        search(browser, "0x0600010000020000", "node2")
        click(browser, "Add a fault")
        click(browser, "degrade")
        type_keys(browser, Keys.ENTER)
        expect(browser, "#injected td", "degrade node2 width=1x")
        click(browser, "Diagnosis", "tabs")
        click(browser, "Diagnose")
        expect(browser, "#findings p", "degraded at switch1:2")
        own_lab.must("wait")
        click(browser, "Route", "tabs")
        browser.find_element("name", "from").send_keys("node3", Keys.TAB, "node1", Keys.ENTER)
        click(browser, "Send one")
        expect(browser, "#packets button", "RC Acknowledge")
        click(browser, "Partitions", "tabs")
        click(browser, "0x0010: 1 full, 2 limited")
        eventually(lambda: len(texts(browser, ".member")) == 3, "the members to be marked")


def test_a_large_fabric_folds_and_opens_from_the_keyboard(own_lab, browser):
    def focus():
        return texts(browser, ":focus > title")

    own_lab.up_without_guests("fat-tree:1024,levels=3")
    with dashboard(own_lab, browser):
        assert len(texts(browser, ".unit")) < 150
        eventually(lambda: type_keys(browser, Keys.TAB) or focus(), "the map to get the focus")
        assert focus() == ["64 hosts, node1 to node64"]
        type_keys(browser, Keys.RIGHT, Keys.ENTER)
        assert focus() == ["8 hosts, node65 to node72"]
        type_keys(browser, Keys.ENTER, Keys.RIGHT, Keys.ENTER)
        expect(browser, "#panels h2", "node66")
        search(browser, "node1000", "node1000")


def test_an_open_panel_follows_peers_lids_routes_and_partitions(own_lab, browser, tmp_path):
    own_lab.up_without_guests("star:3", "--sm-config", tmp_path)
    with dashboard(own_lab, browser):
        click(browser, "Route", "tabs")
        fill(browser, "from", "node1", Keys.TAB, "node3", Keys.ENTER)
        expect(browser, "#hops li", "switch1:3")
        search(browser, "switch1", "switch1")
        expect(browser, "#panels td", "node3:1")
        own_lab.must("link", "remove", "switch1:3")
        own_lab.must("node", "add", "late", "--cable", "switch1:3")
        own_lab.must("link", "add", "node3:1", "switch1:7")
        peers = [["1", "node1:1"], ["2", "node2:1"], ["3", "late:1"], ["7", "node3:1"]]
        eventually(lambda: [row[:2] for row in rows_of(browser)] == peers, "the new peer")
        click(browser, "Route", "tabs")
        expect(browser, "#hops li", "switch1:7")

        search(browser, "node2", "node2")
        expect(browser, "#panels p", f"LID {own_lab.port('node2')['lid']}")
        (tmp_path / "guid2lid").write_text("0x0600010000020001 0x0063 0x0063\n")
        own_lab.must("sm", "reload")
        expect(browser, "#panels p", "LID 99")

        click(browser, "Partitions", "tabs")
        expect(browser, "#panels button", "0x7fff, the default: 4 full")
        (tmp_path / "partitions.conf").write_text("Default=0x7fff : ALL=full;\nj=0x10 : ALL;\n")
        own_lab.must("sm", "reload")
        expect(browser, "#panels button", "0x0010: 0 full, 4 limited")


def test_a_diagnosis_says_when_it_was_and_that_it_is_old(own_lab, browser):
    own_lab.up_without_guests("star:2")
    with dashboard(own_lab, browser):
        click(browser, "Diagnosis", "tabs")
        click(browser, "Diagnose")
        expect(browser, "#findings p", "Nothing was wrong then")
        own_lab.must("node", "stop", "switch1")
        expect(browser, "#findings .bad", "The fabric has changed since this diagnosis")
        assert re.search(r"of \d\d:\d\d:\d\d", texts(browser, "#findings .bad")[0])


def test_a_page_that_is_not_live_says_so_on_every_tab(own_lab, browser):
    def says_so_on_each_tab(cause):
        expect(browser, "#banner", cause)
        for tab in texts(browser, "#tabs button"):
            click(browser, tab, "tabs")
            assert browser.find_element("id", "banner").text.startswith("Not live.")
        click(browser, "Diagnosis", "tabs")
        assert texts(browser, "#panels button:disabled") == ["Diagnose"]

    own_lab.up_without_guests("star:2")
    with dashboard(own_lab, browser):
        for process in "weft-fabric", "weft\n":  # the second is "weft web"
            with stopped([own_lab.process(process)]):
                says_so_on_each_tab("has fallen silent")
            eventually(lambda: texts(browser, ".live #banner") == [""], "the page to be live")
        own_lab.must("down")
        says_so_on_each_tab("has stopped")


def test_a_torus_is_drawn_as_its_rings_and_shows_a_pulled_cable(own_lab, browser):
    own_lab.up_without_guests("torus:12x12")
    with dashboard(own_lab, browser):
        spots = centres(browser)
        assert len({spots[f"switch{1 + step}"][1] for step in range(12)}) == 1
        assert len({spots[f"switch{1 + 12 * step}"][0] for step in range(12)}) == 1
        assert len(legible_names(browser)) == 144
        own_lab.must("link", "down", "switch14:3")
        expect(browser, ".broken.bundle title", "switch14:3")


def test_a_cable_that_is_pulled_inside_a_folded_group_marks_the_group(own_lab, browser):
    own_lab.up_without_guests("torus:16x16")
    with dashboard(own_lab, browser):
        assert texts(browser, ".broken") == []
        own_lab.must("link", "down", "switch1:2")
        expect(browser, ".broken.group:has(.alarm) title", "switch1 to switch35; 1 cable within")
        choose(browser, "unit", "9 switches, switch1 ")
        expect(browser, ".broken.bundle title", "switch1:2 to switch2:2")


def test_a_dragonfly_is_drawn_as_its_groups(own_lab, browser):
    own_lab.up_without_guests("dragonfly:72")
    with dashboard(own_lab, browser):
        spots = centres(browser)
        groups = [[spots[f"switch{first + each}"] for each in range(4)]
                  for first in range(1, 37, 4)]
        middles = [[sum(axis) / 4 for axis in zip(*group)] for group in groups]
        widest = max(math.dist(*pair)
                     for each in groups for pair in itertools.combinations(each, 2))
        assert min(math.dist(*pair) for pair in itertools.combinations(middles, 2)) > 1.5 * widest
        assert len(texts(browser, ".region")) == 9 and len(legible_names(browser)) == 36


def test_a_real_clusters_long_names_can_be_told_apart(own_lab, browser, tmp_path):
    """The shape and names of an NDR cluster of rails, with an aggregation node in each switch."""
    text = own_lab.must("topology", "rail:136,unit=17,spines=9,links=2")
    for number in range(1, 42):
        name = f"IBLEAF-0{(number - 1) % 4 + 1}-0{(number + 3) // 4}" if number <= 32 else \
            f"IBSPINE-0{number - 32}"
        text = text.replace(f'"switch{number}"', f'"MF0;A09-P1-{name}:MQM9701/U1"')
        switch, node = f"{0x0600020000000000 + (number << 16):016x}", f"{0xa00 + number:016x}"
        text = re.sub(rf'Switch\t\d+( "S-{switch}".*\n)',
                      rf'Switch\t65\1[65] "H-{node}"[1]\n', text)
        text += f'\nCa 1 "H-{node}" # "Mellanox Technologies Aggregation Node"\n'
    text = re.sub(r'"node(\d+) ', lambda found: f'"a08-p1-dgx-04-c{int(found[1]):03} ', text)
    (tmp_path / "cluster.txt").write_text(text)
    own_lab.up_without_guests(tmp_path / "cluster.txt")
    with dashboard(own_lab, browser):
        assert len(legible_names(browser)) == 8 + 32 + 9
        groups = texts(browser, ".group title")
        assert len(groups) == 8 and all(each.startswith("17 hosts, a08-p1-dgx") for each in groups)


def test_a_fault_goes_to_the_port_that_was_typed_and_only_once(own_lab, browser):
    own_lab.up_without_guests("star:3")
    with dashboard(own_lab, browser):
        search(browser, "switch1:1", "switch1")
        click(browser, "Add a fault")
        fill(browser, "fault", "bit-errors switch1:3 rate=1e-7")
        click(browser, "loss")
        add = browser.find_element("xpath", "//button[. = 'Add']")
        ActionChains(browser).double_click(add).perform()
        expect(browser, "#injected td", "loss switch1:3 rate=1%")

        own_lab.must("fault", "add", "degrade", "node2", "width=1x", "--hidden")
        expect(browser, "#injected td", "hidden")
        assert len(own_lab.json("fault", "list")["faults"]) == 2
        assert "degrade node2" not in browser.page_source
        fill(browser, "answer", "switch1:2", Keys.ENTER)
        expect(browser, "#drill p", "right, it was degrade node2")


def test_a_route_that_is_refused_leaves_none(own_lab, browser):
    own_lab.up_without_guests("star:3")
    with dashboard(own_lab, browser):
        click(browser, "Route", "tabs")
        for submit in lambda: type_keys(browser, Keys.ENTER), lambda: click(browser, "Send one"):
            fill(browser, "from", "node1", Keys.TAB, "node2", Keys.ENTER)
            click(browser, "Send one")
            expect(browser, "#packets button", "RC Acknowledge")
            fill(browser, "to", "switch1")
            submit()
            expect(browser, "#hops .bad", "switch1 is a switch")
            assert texts(browser, "#hops li, #packets, .lit") == []
            assert "Send one and follow it" not in texts(browser, "button")


def test_ethernet_and_routers_are_shown_as_they_are(own_lab, browser):
    own_lab.up_without_guests(EXAMPLES / "site.toml")
    with dashboard(own_lab, browser):
        assert texts(browser, ".router title") == ["router1"]
        assert len(texts(browser, ".ethernet.bundle")) == 2
        choose(browser, "unit", "router1")
        expect(browser, "#panels p", "A router")
        assert not re.search("queue pair|Route from", texts(browser, "#panels")[0])
        choose(browser, "unit", "office")
        expect(browser, "#panels p", "An Ethernet switch")
        click(browser, "desk:1")
        expect(browser, "#panels p", f"MAC {own_lab.port('desk')['ethernet']['mac']}")
        expect(browser, "#panels td", "PFC pauses sent")
        assert not re.search("LID|VL0|credit", texts(browser, "#panels")[0])


def test_the_search_takes_what_the_command_takes(own_lab, browser):
    own_lab.up_without_guests(CLUSTER)
    with dashboard(own_lab, browser):
        for text, heading in [
            ("gpu1:2", "gpu1:2 ↔"), ("H-00aa000000000030", "gpu2/2"), ("gpu2", "gpu2"),
            ("0x00aa000000000012", "gpu1:2 ↔"), ("S-00aa000000000200:3", "leaf-b:3 ↔"),
            ("gpu2 mlx5_0:1", "gpu2/1:1 ↔"),
        ]:
            browser.execute_script("document.activeElement.blur()")
            type_keys(browser, "/", text, Keys.ENTER)
            eventually(lambda: re.match(f"{heading}( |$)", "".join(texts(browser, "#panels h2"))),
                       text)
        own_lab.must("status", "H-00aa000000000030")
        type_keys(browser, "gpu2:1", Keys.ENTER)
        expect(browser, "#notice", "gpu2 has 2 HCAs; choose one, as in gpu2/2:1")

        type_keys(browser, Keys.BACKSPACE * 6, "leaf-", Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.UP)
        assert texts(browser, "#matches [aria-selected=true] b") == ["leaf-b"]
        type_keys(browser, Keys.ENTER)
        expect(browser, ".chosen title", "leaf-b")


def test_a_message_into_a_black_hole_shows_its_retransmissions(own_lab, browser):
    own_lab.up_without_guests("star:2")
    with dashboard(own_lab, browser), own_lab.fault("black-hole node2"):
        click(browser, "Route", "tabs")
        fill(browser, "from", "node1", Keys.TAB, "node2", Keys.ENTER)
        click(browser, "Send one")
        expect(browser, "#packets .bad", "last seen on the cable from switch1:2 to node2:1")
        assert texts(browser, ".sending")[:2] == [
            "The first sending left by these ports:node1:1switch1:2",
            "Retransmission 1 left by these ports:node1:1switch1:2",
        ]


def test_a_bundle_lists_both_ends_and_their_errors_which_can_be_cleared(own_lab, browser):
    def errors():
        return [(row[0], row[-1]) for row in rows_of(browser)]

    own_lab.up_without_guests("spine-leaf:2,leaves=2,spines=1,links=2")
    own_lab.must("fault", "add", "counters", "switch1:3", "SymbolErrorCounter=1234")
    with dashboard(own_lab, browser):
        choose(browser, "bundle", "2 cables")
        expect(browser, "#panels td", "1,234")
        assert sorted(errors()[:2]) == [("switch1:3", "1,234"), ("switch3:2", "0")]
        assert sorted(errors()[2:]) == [("switch1:2", "0"), ("switch3:1", "0")]
        click(browser, "Clear counters")
        eventually(lambda: {count for _, count in errors()} == {"0"}, "them to be cleared")
        assert own_lab.counters("switch1", 3)["symbol_errors"] == 0


def test_it_starts_traffic_and_replays_a_simulation(own_lab, browser, tmp_path):
    for name, topology in ("run", "star:4"), ("other", "star:5"):
        (tmp_path / name).write_text(own_lab.must("sim", topology, "incast", "--json"))
    own_lab.up_without_guests("star:4,rate=100M")
    with dashboard(own_lab, browser):
        click(browser, "Traffic", "tabs")
        fill(browser, "hosts", "node[3-4]", Keys.ENTER)
        expect(browser, "#jobs td", "2 running")
        eventually(lambda: len(texts(browser, ".hot.bundle")) == 2, "the traffic to show")
        assert own_lab.counters("node3")["receive_bytes"] > 100_000
        click(browser, "Stop")
        expect(browser, "#jobs", "None")

        click(browser, "Replay", "tabs")
        browser.find_element("name", "result").send_keys(str(tmp_path / "other"))
        expect(browser, "#notice", "this lab has no cable from node5:1")
        browser.find_element("name", "result").send_keys(str(tmp_path / "run"))
        expect(browser, "#legend", "Simulated, not live")
        assert texts(browser, ".hot.bundle title") == ["switch1:1 to node1:1, 4xHDR"]
        assert texts(browser, ".member title") == ["node2", "node3", "node4"]
        browser.find_element("name", "time").send_keys(Keys.END, Keys.LEFT * 5)
        click(browser, "Play")
        expect(browser, "#replay p", "0 tasks are running")
        click(browser, "Back to the lab")
        eventually(lambda: texts(browser, "#legend b") == [], "the lab")


def test_descriptions_stay_text_and_a_visitor_changes_nothing(own_lab, browser, hostile_topology):
    def background():
        return browser.find_element("css selector", "body").value_of_css_property("background")

    own_lab.up_without_guests(hostile_topology)
    with dashboard(own_lab, browser, with_token=False):
        type_keys(browser, "/", "onerror")
        expect(browser, "#matches li", "<img src=x onerror=alert(1)>")
        type_keys(browser, Keys.ENTER)
        expect(browser, "#panels p", "<img src=x onerror=alert(1)>")
        assert texts(browser, "img") == []
        click(browser, "switch1:1")
        click(browser, "Pull the cable")
        expect(browser, "#notice", "open the whole address")
        assert own_lab.port("switch1")["state"] == "Active"
        first = background()
        click(browser, "Light / dark", "page")
        assert background() != first
