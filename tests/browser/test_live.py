"""Opens a live cluster's page in headless Chromium. `make test-browser` runs this."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from conftest import Cluster
from playwright.sync_api import Browser, expect

HOSTILE = "</script><img src=x onerror=alert(1)>'\"&amp;"
PATIENCE_MS = 120_000


def test_the_page_follows_the_cluster(browser: Browser, cluster: Cluster) -> None:
    page = browser.new_page()
    trouble: list[str] = []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error.message))
    page.on("dialog", lambda dialog: trouble.append(dialog.message))
    page.goto(cluster.web)
    expect(page.locator("h2")).to_have_text(["Queues", "Jobs", "Nodes"])
    expect(page.locator("tr", has_text="node-")).to_have_count(3)

    cluster.yarnsim("submit", "--detach", "--name", HOSTILE, "--maps", "5", "--map-time", "99h")
    job = page.locator("tr", has_text=HOSTILE)
    expect(job).to_contain_text("RUNNING", timeout=PATIENCE_MS)
    expect(page.locator("figure", has_text="Memory in use").locator(".legend")).to_contain_text("root.default")
    cluster.yarnsim("kill", "1")
    cluster.yarnsim("fault", "decommission", "node-3")
    expect(job).to_contain_text("KILLED", timeout=PATIENCE_MS)
    expect(page.locator("tr", has_text="node-3")).to_contain_text("DECOMMISSIONED", timeout=PATIENCE_MS)
    assert trouble == []

    cluster.process.kill()
    expect(page.get_by_text("The cluster does not answer")).to_be_visible(timeout=PATIENCE_MS)


def test_a_page_of_another_origin_can_neither_read_nor_change_it(
    browser: Browser, cluster: Cluster, tmp_path: Path
) -> None:
    other = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=str(tmp_path)))
    threading.Thread(target=other.serve_forever, daemon=True).start()
    page = browser.new_page()
    page.goto(f"http://127.0.0.1:{other.server_port}/")
    fetch = "([url, options]) => fetch(url, options).then(() => 'answered', () => 'refused')"
    assert page.evaluate(fetch, ["/", {}]) == "answered"
    for url, options in [
        (f"{cluster.web}/ws/v1/cluster/apps", {}),
        (f"{cluster.web}/metrics", {"mode": "no-cors"}),
        (
            f"http://{cluster.rm}/yarnsim.v1.AdminService/SetSpeed",
            {"mode": "no-cors", "method": "POST", "body": "\0" * 5},
        ),
    ]:
        assert page.evaluate(fetch, [url, options]) == "refused", url
    assert "with speed 50" in cluster.yarnsim("speed")
    other.shutdown()
