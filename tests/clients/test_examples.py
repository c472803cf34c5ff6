"""Runs the Python examples against the real binary. `make test-clients` runs this."""

import csv
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import grpc
import pytest
import scheduler
from conftest import Cluster
from yarnsim.v1.client_pb2 import JobEvent, WorkloadJob
from yarnsim.v1.client_pb2_grpc import ClientServiceStub
from yarnsim.v1.job_pb2 import Job, MapReduceWork
from yarnsim.v1.scheduler_pb2 import Decision, Offer

EXAMPLES = Path(__file__).parents[2] / "examples/python"
SCENARIO = """
nodes = [{ count = 2 }]
jobs = [{ name = "large", maps = 200, map_time = "20s" }, { name = "small", submit = "30s", maps = 6, map_time = "20s" }]
"""


def example(name: str, address: str) -> str:
    command = [sys.executable, str(EXAMPLES / name), address]
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, timeout=300).stdout


def replay(folder: Path, *options: str) -> subprocess.CompletedProcess[str]:
    scenario = folder.with_suffix(".toml")
    scenario.write_text(SCENARIO)
    command = [os.environ["YARNSIM"], "run", str(scenario), "--attempts", "--out", str(folder), *options]
    return subprocess.run(command, check=False, text=True, capture_output=True, timeout=300)


def job_time(folder: Path, name: str) -> int:
    jobs = {job["name"]: job for job in map(json.loads, (folder / "jobs.jsonl").read_text().splitlines())}
    assert [job["state"] for job in jobs.values()] == ["SUCCEEDED"] * 2
    return int(jobs[name]["finish_ms"] - jobs[name]["submit_ms"])


@pytest.fixture
def fair_share() -> Iterator[tuple[subprocess.Popen[str], str]]:
    command = [sys.executable, str(EXAMPLES / "scheduler.py"), "127.0.0.1:0"]
    with subprocess.Popen(command, text=True, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield process, f"127.0.0.1:{process.stdout.readline().split()[-1]}"
        finally:
            process.kill()


class Meddler(scheduler.FairShare):
    """Changes the example's decisions."""

    def __init__(self, meddle: Callable[[Offer, Decision], object]) -> None:
        self.meddle = meddle

    def Schedule(self, offer: Offer, context: grpc.ServicerContext) -> Decision:
        decision = super().Schedule(offer, context)
        self.meddle(offer, decision)
        return decision


def replay_with(folder: Path, meddle: Callable[[Offer, Decision], object]) -> subprocess.CompletedProcess[str]:
    server, port = scheduler.serve(Meddler(meddle), "127.0.0.1:0")
    try:
        return replay(folder, "--scheduler-at", f"127.0.0.1:{port}")
    finally:
        server.stop(None)


def test_the_client_follows_its_jobs(cluster: Cluster) -> None:
    lines = example("client.py", cluster.rm).splitlines()
    assert lines[-2].startswith("small: SUCCEEDED, uber=True") and lines[-1].startswith("wide: SUCCEEDED, uber=False")
    wide = next(job["job_id"] for job in json.loads(cluster.yarnsim("list", "--json")) if job["name"] == "wide")
    assert f"Counters: {lines[-1].split()[-2]}\n" in cluster.yarnsim("status", wide)
    events = dict.fromkeys(line.split()[2] for line in lines if " wide " in line)
    assert list(events) == ["SUBMITTED", "MASTER_LAUNCHED", "MASTER_REGISTERED", "PROGRESS", "ENDED"]


def test_the_master_runs_its_containers(cluster: Cluster) -> None:
    assert example("master.py", cluster.rm).count(" started container_") == 5
    job = json.loads(cluster.yarnsim("status", "1", "--json"))
    assert (job["name"], job["state"]) == ("my-master", "SUCCEEDED")
    assert job["finish_ms"] - job["submit_ms"] > 10_000


def test_the_scheduler_decides_and_its_pace_changes_nothing(
    fair_share: tuple[subprocess.Popen[str], str], tmp_path: Path
) -> None:
    assert replay(tmp_path / "fifo", "--scheduler", "fifo").returncode == 0
    assert replay(tmp_path / "quick", "--scheduler-at", fair_share[1]).returncode == 0
    assert replay_with(tmp_path / "slow", lambda offer, _: time.sleep(offer.now_ms % 7 / 500)).returncode == 0
    assert job_time(tmp_path / "quick", "small") < job_time(tmp_path / "fifo", "small") / 2
    for file in (tmp_path / "quick").iterdir():
        assert file.read_bytes() == (tmp_path / "slow" / file.name).read_bytes(), file.name


def test_the_scheduler_is_one_of_a_sweeps_variants(
    fair_share: tuple[subprocess.Popen[str], str], tmp_path: Path
) -> None:
    (tmp_path / "jobs.csv").write_text("name,queue,maps,map_time\nlarge,etl,200,10s\nsmall,adhoc,1,10s\n")
    options = ["--workload", "jobs.csv", "--nodes", "2"]
    vary = f"scheduler=capacity,{fair_share[1]}"
    for command in [
        ["sweep", *options, "--vary", vary, "--seeds", "3", "--out", "sweep"],
        ["run", *options, "--scheduler-at", fair_share[1], "--out", "run"],
    ]:
        subprocess.run([os.environ["YARNSIM"], *command], check=True, cwd=tmp_path, capture_output=True)
    with (tmp_path / "sweep" / "runs.csv").open() as file:
        rows = {(row["scheduler"], row["queue"], row["seed"]): row for row in csv.DictReader(file)}
    assert ("capacity", "root.adhoc", "1") in rows
    assert float(rows[fair_share[1], "root.adhoc", "1"]["job_time_mean_ms"]) == job_time(tmp_path / "run", "small")


def overfill(offer: Offer, decision: Decision) -> None:
    if len(decision.grants) > 1:
        decision.grants.append(decision.grants[0])


@pytest.mark.parametrize(
    ("meddle", "cause"),
    [
        (overfill, "1024 MB where 0 MB were free"),
        (lambda _, decision: decision.grants.add(application_id="nobody"), '"nobody", which wants none there'),
        (lambda _, decision: setattr(decision.grants[0], "priority", 99), "priority 99 and request id 0"),
        (lambda offer, _: 1 / 0, "did not answer: Exception calling application: division by zero"),
    ],
)
def test_an_impossible_decision_ends_the_run(
    tmp_path: Path, meddle: Callable[[Offer, Decision], object], cause: str
) -> None:
    run = replay_with(tmp_path / "run", meddle)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1)
    assert run.stderr.startswith("error: offered node-") and cause in run.stderr


def test_a_scheduler_that_dies_or_is_absent_ends_the_run(tmp_path: Path) -> None:
    def die(offer: Offer, _: Decision) -> None:
        if offer.now_ms > 20_000:
            server.stop(None)

    server, port = scheduler.serve(Meddler(die), "127.0.0.1:0")
    for name, cause in [("dies", "did not answer"), ("absent", "no scheduler answers at")]:
        run = replay(tmp_path / name, "--scheduler-at", f"127.0.0.1:{port}")
        assert run.returncode == 1 and cause in run.stderr
        server.wait_for_termination()


def test_the_jobs_that_had_ended_outlive_their_scheduler(tmp_path: Path) -> None:
    assert replay_with(tmp_path / "whole", lambda *_: None).returncode == 0
    first = json.loads((tmp_path / "whole" / "jobs.jsonl").read_text().splitlines()[0])
    # Its master lingers for 5 s.
    run = replay_with(tmp_path / "cut", lambda offer, _: 1 / (offer.now_ms < first["finish_ms"] + 6000))
    assert run.returncode == 1
    assert json.loads((tmp_path / "cut" / "jobs.jsonl").read_text()) == first


def test_a_repeat_of_its_run_needs_the_scheduler_again(tmp_path: Path) -> None:
    assert replay_with(tmp_path / "run", lambda *_: None).returncode == 0
    for scenario in ["run", "run/scenario.toml"]:
        again = subprocess.run([os.environ["YARNSIM"], "run", scenario], check=False, cwd=tmp_path, capture_output=True)
        assert again.returncode == 2 and b"give --scheduler-at again" in again.stderr


def test_a_scheduler_that_grants_nothing_stalls_the_run(tmp_path: Path) -> None:
    assert replay_with(tmp_path / "run", lambda _, decision: decision.Clear()).returncode == 3


def test_a_long_workload_may_come_a_small_frame_at_a_time(cluster: Cluster) -> None:
    def jobs() -> Iterator[WorkloadJob]:
        job = Job(map_reduce=MapReduceWork(maps=1))
        yield WorkloadJob(job=job)
        # Thousands more than the cluster reads ahead.
        yield from [WorkloadJob(job=job, after_ms=1000)] * 40_000
        sent.set()

    sent = threading.Event()
    cluster.yarnsim("speed", "0")
    with grpc.insecure_channel(cluster.rm) as channel:
        events = ClientServiceStub(channel).PlayWorkload(jobs())
        assert next(events).kind == JobEvent.SUBMITTED
        assert sent.wait(120)
        cluster.yarnsim("speed", "1")
        assert next(events).job.job_id.endswith("_0002")
