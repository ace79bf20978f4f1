# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The dashboard, in headless Chromium."""

import contextlib

import pytest
from selenium.webdriver import ActionChains, Keys

from labs import EXAMPLES, eventually
from websites import chromium, serving, texts


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextlib.contextmanager
def dashboard(lab, browser, with_token=True):
    with serving(lab) as site:
        browser.get(f"{site.url}/" + f"#token={site.token}" * with_token)
        eventually(lambda: texts(browser, "#lab") != [""], "the page")
        yield
        errors = [each for each in browser.get_log("browser") if each["source"] != "network"]
        browser.get("about:blank")
    assert errors == []


def type_keys(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def click(browser, label, within="panels"):
    path = f"//*[@id='{within}']//*[self::button or self::summary][starts-with(., '{label}')]"

    def shown():
        return [each for each in browser.find_elements("xpath", path) if each.is_displayed()]

    eventually(shown, label)
    shown()[0].click()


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
        expect(browser, "#details td", "RTS")
        click(browser, "Route from here")
        search(browser, f"lid {own_lab.port('node14')['lid']}", "node14")
        click(browser, "Route to here")
        before = own_lab.route("node3", "node14")
        eventually(lambda: shown_route() == before, "the route")
        eventually(lit_and_loaded, "the traffic to show on it")

        click(browser, before[1], "hops")
        expect(browser, "#details td", "PortXmitWait")
        click(browser, "Pull the cable")
        eventually(lambda: len(shown_route()) == 4 and shown_route() != before, "a new route")
        assert before[1] not in shown_route()
        expect(browser, ".broken.bundle title", before[1])
        eventually(lit_and_loaded, "the traffic to move")
        for event in "is down", "trap 128", "a subnet manager has set":
            expect(browser, "#timeline li", event)
        own_lab.must("sm", "reload")  # which returns when no table is being written
        eventually(lambda: shown_route() == own_lab.route("node3", "node14"), "ibtracert's route")

        click(browser, "Route", "tabs")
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
        assert focus() == ["64 hosts from node1…"]
        type_keys(browser, Keys.RIGHT, Keys.ENTER)
        assert focus() == ["8 hosts from node65…"]
        type_keys(browser, Keys.ENTER, Keys.RIGHT, Keys.ENTER)
        expect(browser, "#details h2", "node66")
        search(browser, "node1000", "node1000")


def test_descriptions_stay_text_and_a_visitor_changes_nothing(own_lab, browser, hostile_topology):
    def background():
        return browser.find_element("css selector", "body").value_of_css_property("background")

    own_lab.up_without_guests(hostile_topology)
    with dashboard(own_lab, browser, with_token=False):
        type_keys(browser, "/", "onerror")
        expect(browser, "#matches li", "<img src=x onerror=alert(1)>")
        type_keys(browser, Keys.ENTER)
        expect(browser, "#details p", "<img src=x onerror=alert(1)>")
        assert texts(browser, "img") == []
        click(browser, "switch1:1")
        click(browser, "Pull the cable")
        expect(browser, "#notice", "open the whole address")
        assert own_lab.port("switch1")["state"] == "Active"
        first = background()
        browser.find_element("id", "theme").click()
        assert background() != first
