"""Opens the pages that yarnsim writes in headless Chromium. `make test-browser` runs this."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, expect

EXAMPLES = Path(__file__).parents[2] / "sim-configs"
HOSTILE = "</script></title><img src=x onerror=alert(1)>'\"&amp;"


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A page that fails its test if it logs anything, throws, opens a dialog or fetches more than itself."""
    page = browser.new_page(viewport={"width": 1220, "height": 900})
    trouble: list[str] = []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error.message))
    page.on("dialog", lambda dialog: trouble.append(dialog.message))
    page.on("request", lambda request: None if request.is_navigation_request() else trouble.append(request.url))
    yield page
    page.close()
    assert trouble == []


def yarnsim(*arguments: str | Path) -> None:
    subprocess.run([os.environ["YARNSIM"], *arguments], check=True, stdout=subprocess.DEVNULL)


def show(page: Page, folder: Path, *arguments: str | Path) -> None:
    yarnsim(*arguments, "--out", folder)
    page.goto((folder / "report.html").as_uri())


def legend(page: Page, job: str) -> list[str]:
    return page.locator("figure", has_text=f"{job}:").locator(".legend span").all_inner_texts()


def test_every_view_is_drawn(page: Page, tmp_path: Path) -> None:
    show(page, tmp_path, "run", EXAMPLES / "studies/two-teams.toml")
    # The scenario has queues for both schedulers, and a notice says which go unused.
    headings = ["Queues", "Job times and causes of waiting", "Inside the jobs", "Usage by queue", "Jobs", "Notices"]
    expect(page.locator("h2")).to_have_text(headings)
    expect(page.locator("figure", has_text="guaranteed")).to_have_count(2)
    for figure in page.locator("figure").all():
        box = figure.locator("svg").bounding_box()
        assert box and box["width"] > 500 and box["height"] > 80
        assert "NaN" not in figure.inner_html()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_uber_slowstart_and_speculation_each_look_their_own_way(page: Page, tmp_path: Path) -> None:
    show(page, tmp_path / "uber", "run")
    expect(page.locator("figure", has_text="wide-uber:").locator("text", has_text="maps")).to_have_count(0)
    expect(page.locator("figure", has_text="wide-normal:").locator("text", has_text="maps")).to_have_count(1)
    show(page, tmp_path / "slowstart", "run", EXAMPLES / "slowstart.toml")
    assert {"reduces asked for", "shuffle"} <= set(legend(page, "early"))
    show(page, tmp_path / "stragglers", "run", EXAMPLES / "stragglers.toml")
    assert "speculative copy" in legend(page, "speculating")
    assert "speculative copy" not in legend(page, "patient")


def test_the_job_table_sorts_filters_and_pages(page: Page, tmp_path: Path) -> None:
    show(page, tmp_path, "run", EXAMPLES / "uber.toml")
    table = page.locator("data-table").last
    names = table.locator("td:nth-child(2)")
    expect(names).to_have_count(25)
    table.get_by_role("button", name="Maps").click()
    expect(names.first).to_have_text("ten-maps")
    table.get_by_role("button", name="Maps").click()
    expect(names.first).to_have_text("big-heap")
    table.get_by_role("button", name="Next").click()
    expect(names).to_have_count(8)
    table.get_by_label("Filter").fill("SMALL-3")
    table.get_by_role("button", name="Name").click()
    expect(names).to_have_text(["small-3", "small-30"])


def test_names_stay_text(page: Page, tmp_path: Path) -> None:
    name = json.dumps(HOSTILE)
    scenario = tmp_path / "names.toml"
    scenario.write_text(f"jobs = [{{ name = {name}, user = {name} }}, {{}}, {{ queue = {name} }}]")
    show(page, tmp_path / "run", "run", scenario)
    expect(page.locator("data-table").last.locator("td", has_text="onerror")).to_have_text([HOSTILE] * 3)
    expect(page.locator(".warnings")).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)
    show(page, tmp_path / "sweep", "sweep", "--vary", f"mapreduce.job.queuename=default,{HOSTILE}")
    expect(page.locator("svg text", has_text="</script>").first).to_be_visible()
    expect(page.locator("img")).to_have_count(0)


def test_a_sweep_and_a_sizing_have_plots(page: Page, tmp_path: Path) -> None:
    show(page, tmp_path / "sweep", "sweep", EXAMPLES / "slowstart.toml", "--vary", "nodes=5,10,20", "--seeds", "2")
    expect(page.locator("figure", has_text="Job time p95").locator("circle")).to_have_count(3)
    yarnsim("size", EXAMPLES / "slowstart.toml", "--target", "max < 2m", "--plot", tmp_path / "size.html")
    page.goto((tmp_path / "size.html").as_uri())
    assert set(page.locator(".legend span").all_inner_texts()) == {"the target", "met", "missed"}


def test_the_2010_day_makes_a_small_page(page: Page, tmp_path: Path) -> None:
    day = Path(os.environ["YARNSIM_DATA"]) / "swim/FB-2010_samples_24_times_1hr_0.tsv"
    show(page, tmp_path, "run", "--nodes", "3000", "--workload", day)
    expect(page.locator("data-table nav")).to_contain_text("1 to 25 of 24,442")
    megabytes = (tmp_path / "report.html").stat().st_size / 1e6
    load_ms = page.evaluate("performance.getEntriesByType('navigation')[0].duration")
    print(f"\nThe FB-2010 day's report has {megabytes:.1f} MB, and opened in {load_ms:.0f} ms")
    assert megabytes < 10
