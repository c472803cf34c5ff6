"""What the Python tests share. They find the binary in the variable YARNSIM."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import Browser, sync_playwright

# Loopback is never behind a proxy.
os.environ["no_proxy"] = "127.0.0.1,localhost"


@dataclass
class Cluster:
    process: subprocess.Popen[str]
    rm: str
    web: str

    def yarnsim(self, *arguments: str) -> str:
        command = [os.environ["YARNSIM"], *arguments, "--rm", self.rm]
        return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, timeout=300).stdout


@pytest.fixture
def cluster(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Cluster]:
    """A live cluster of three nodes. An indirect parameter gives it further options."""
    options = f"--listen 127.0.0.1:0 --web 127.0.0.1:0 --nodes 3 --speed 50 {getattr(request, 'param', '')}"
    command = [os.environ["YARNSIM"], "cluster", *options.split()]
    with subprocess.Popen(command, cwd=tmp_path, text=True, stderr=subprocess.PIPE) as process:
        try:
            assert process.stderr
            addresses = (line.split(" at ")[1].split()[0].rstrip(":/") for line in process.stderr if " at " in line)
            yield Cluster(process, rm=next(addresses), web=next(addresses))
        finally:
            process.kill()


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline])
