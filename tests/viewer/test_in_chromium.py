"""The demo, as a presenter would give it."""

import json

import pytest
from playwright.sync_api import expect

from bodyprint.bundled import VISIT
from capture.sources import open_source
from tests.rigs.viewer_driver import PATIENCE_S, browser_page, chromium, scrub, viewing

NAME = "<img src=x> *Zoë*"


@pytest.mark.skipif(not chromium(), reason="Chromium is not installed; `make test` installs it")
def test_the_stranger_is_enrolled_named_scrubbed_back_to_and_removed(tmp_path, truth, private_tmp):
    expect.set_options(timeout=1000 * PATIENCE_S)
    with open_source(str(VISIT)) as source:
        times_s = [frame.time_s for frame in source]
    stranger = next(visit for visit in truth if visit["name"] is None)
    before = truth[truth.index(stranger) - 1]

    with viewing(tmp_path / "log", "demo", "--json") as (demo, url), browser_page(960, 540) as page:

        def go_to(visit, share):
            time_s = visit["start_s"] + share * (visit["end_s"] - visit["start_s"])
            scrub(page, sum(each < time_s for each in times_s), len(times_s))

        def press(label):
            page.get_by_role("button", name=label, exact=True).click()

        requests, errors, tag = [], [], page.locator(".tag")
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        summary = next(line for line in map(json.loads, demo.stdout) if line["event"] == "summary")
        assert (summary["frames"], summary["dropped"]) == (len(times_s), 0)
        page.goto(url)

        go_to(stranger, 0.7)
        expect(tag).to_have_text("unknown")
        expect(page.locator(".measurements")).not_to_contain_text("waist")
        page.locator(".mantine-Flex-root:has(label:text-is('Name')) input").fill(NAME)
        expect(page.get_by_role("button", name="Enrol", exact=True)).to_be_disabled()
        page.wait_for_timeout(100)  # viser sends only the last of the changes within 50 ms
        page.get_by_label("They consent").check()
        expect(page.locator(".who")).to_contain_text("Chosen: person 3, unknown")
        page.get_by_role("button", name="Enrol", exact=True).dblclick()
        expect(tag).to_have_text(NAME)
        expect(page.get_by_label("They consent")).not_to_be_checked()
        assert page.locator("img[src=x]").count() == 0

        go_to(before, 0.5)
        expect(tag).to_have_text(before["name"])
        page.locator(".mantine-Flex-root:has(label:text-is('Name')) input").fill("Twin")
        page.wait_for_timeout(100)
        page.get_by_label("They consent").check()
        expect(page.get_by_role("button", name="Enrol", exact=True)).to_be_enabled()
        page.locator(".mantine-Flex-root:has(label:text-is('Name')) input").press("Enter")
        expect(page.get_by_text(f"This person is named {before['name']} already.")).to_be_visible()
        press("Cancel")
        go_to(stranger, 0.7)
        expect(tag).to_have_text(NAME)
        expect(page.get_by_label("They consent")).not_to_be_checked()
        press("Forget all volunteers")
        press("Yes")
        expect(tag).to_have_text("unknown")
        expect(page.locator(".timeline")).to_contain_text("unknown")
        expect(page.locator(".candidates")).not_to_contain_text("<img")

        expect(page.locator(".timeline")).to_contain_text(before["name"])

        page.get_by_label("Girths").check()
        expect(page.locator(".measurements")).to_contain_text("waist")
        page.evaluate("document.activeElement.blur()")
        clock = page.locator("time").inner_text()
        page.keyboard.press("ArrowRight")
        expect(page.locator("time")).not_to_have_text(clock)
        page.keyboard.press("Space")
        expect(page.get_by_role("button", name="Pause", exact=True)).to_be_visible()
        assert [each for each in requests if not each.startswith((url, "blob:", "data:"))] == []
        assert errors == []
    assert demo.returncode == 0 and "Traceback" not in (tmp_path / "log").read_text()
    assert list(private_tmp.glob("bodyprint-*")) == []
