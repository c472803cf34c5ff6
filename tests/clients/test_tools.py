"""Points unchanged tools at a live cluster: grpcurl, yarn-api-client and Prometheus's parser."""

import json
import subprocess
import time
from typing import Any
from urllib.request import urlopen

import pytest
from conftest import Cluster
from prometheus_client.parser import text_string_to_metric_families
from yarn_api_client import ResourceManager  # type: ignore[import-untyped]
from yarn_api_client.errors import APIError  # type: ignore[import-untyped]


def grpcurl(address: str, *arguments: str, send: object = None) -> str:
    data = [] if send is None else ["-d", json.dumps(send)]
    command = ["grpcurl", "-plaintext", *data, address, *arguments]
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, timeout=300).stdout


def clock_seconds(cluster: Cluster) -> float:
    with urlopen(f"{cluster.web}/metrics") as answer:
        families = text_string_to_metric_families(answer.read().decode())
    return next(family.samples[0].value for family in families if family.name == "yarnsim_clock_seconds")


def three_jobs(cluster: Cluster, queue: str = "default") -> None:
    """One has succeeded, one was killed by its master, and one holds 2 GiB for its master and 4 for its maps."""
    cluster.yarnsim("submit", "--name", "done", "--user", "ann")
    for name in ["killed", "running"]:
        job = cluster.yarnsim("submit", "--detach", "--name", name, "--queue", queue, "--maps=4", "--map-time=99h")
        while json.loads(cluster.yarnsim("status", job, "--json"))["counters"].get("TOTAL_LAUNCHED_MAPS") != 4:
            time.sleep(0.05)
        if name == "killed":
            cluster.yarnsim("kill", job)
    # Surplus containers go back within two heartbeats, and a master lingers for five seconds.
    settled = clock_seconds(cluster) + 10
    while clock_seconds(cluster) < settled:
        time.sleep(0.05)


def test_grpcurl_finds_its_way_by_reflection(cluster: Cluster) -> None:
    assert "yarnsim.v1.ClientService" in grpcurl(cluster.rm, "list").split()
    assert "Submits a job now" in grpcurl(cluster.rm, "describe", "yarnsim.v1.ClientService.SubmitJob")
    health = grpcurl(cluster.rm, "grpc.health.v1.Health/Check", send={"service": "yarnsim.v1.MasterService"})
    assert json.loads(health) == {"status": "SERVING"}

    job = {"job": {"name": "curl", "map_reduce": {"maps": 2, "map_time": "5s"}}}
    report = json.loads(grpcurl(cluster.rm, "yarnsim.v1.ClientService/SubmitJob", send=job))
    events = grpcurl(cluster.rm, "yarnsim.v1.ClientService/WatchJob", send={"job_id": report["jobId"]})
    assert '"ENDED"' in events and '"SUCCEEDED"' in events
    report = json.loads(grpcurl(cluster.rm, "yarnsim.v1.ClientService/GetJob", send={"job_id": report["jobId"]}))
    assert "yarnsim.v1.ContainerService" in grpcurl(report["masterAddress"], "list").split()


def test_yarn_api_client_reads_the_cluster(cluster: Cluster) -> None:
    three_jobs(cluster)
    rm = ResourceManager([cluster.web])
    stamp = rm.cluster_information().data["clusterInfo"]["id"]
    metrics = rm.cluster_metrics().data["clusterMetrics"]
    expected = {"appsSubmitted": 3, "appsCompleted": 2, "appsRunning": 1, "appsKilled": 0, "activeNodes": 3}
    expected |= {"totalMB": 24576, "allocatedMB": 6144, "availableMB": 18432, "containersAllocated": 5}
    assert {name: metrics[name] for name in expected} == expected

    def apps(**filters: Any) -> list[str]:
        found = rm.cluster_applications(**filters).data["apps"]["app"]
        return [f"{app['name']} {app['state']} {app['finalStatus']}" for app in found]

    done, killed, running = "done FINISHED SUCCEEDED", "killed FINISHED KILLED", "running RUNNING UNDEFINED"
    assert apps() == apps(queue="default", application_types=["mapreduce"]) == [done, killed, running]
    assert apps(states=["RUNNING", "ACCEPTED"]) == [running]
    assert apps(user="ann") == apps(limit=1) == apps(final_status="SUCCEEDED") == [done]
    assert apps(finished_time_begin=stamp) == [done, killed]

    app = rm.cluster_application(f"application_{stamp}_0003").data["app"]
    assert (app["allocatedMB"], app["runningContainers"], app["clusterUsagePercentage"]) == (6144, 5, 25.0)
    assert app["memorySeconds"] > 0 and stamp < app["startedTime"] <= app["launchTime"]
    assert rm.cluster_application_state(app["id"]).data == {"state": "RUNNING"}
    [attempt] = rm.cluster_application_attempts(app["id"]).data["appAttempts"]["appAttempt"]
    assert (attempt["appAttemptState"], attempt["nodeId"]) == ("RUNNING", app["masterNodeId"])
    statistics = rm.cluster_application_statistics(states=["FINISHED"]).data["appStatInfo"]["statItem"]
    assert statistics == [{"state": "FINISHED", "type": "*", "count": 2}]
    with pytest.raises(APIError, match="404"):
        rm.cluster_application(f"application_{stamp}_0009")
    with pytest.raises(APIError, match="405"):
        rm.cluster_application_kill(app["id"])

    queue = rm.cluster_scheduler_queue("default")
    assert (queue["capacity"], queue["usedCapacity"], queue["numActiveApplications"]) == (100.0, 25.0, 1)
    used = queue["users"]["user"][0]["resourcesUsed"]
    assert (used["memory"], used["vCores"]) == (6144, 5)

    assert sum(node["usedMemoryMB"] for node in rm.cluster_nodes().data["nodes"]["node"]) == 6144
    cluster.yarnsim("fault", "decommission", "node-2")
    assert len(rm.cluster_nodes(states=["RUNNING"]).data["nodes"]["node"]) == 2
    [gone] = [node for node in rm.cluster_nodes().data["nodes"]["node"] if node["state"] == "DECOMMISSIONED"]
    assert rm.cluster_node(gone["id"]).data["node"]["nodeHostName"] == "node-2"


@pytest.mark.parametrize("cluster", ["--scheduler fair"], indirect=True)
def test_the_fair_schedulers_queues_have_their_shares(cluster: Cluster) -> None:
    three_jobs(cluster, "etl")
    info = ResourceManager([cluster.web]).cluster_scheduler().data["scheduler"]["schedulerInfo"]
    [queue] = [queue for queue in info["rootQueue"]["childQueues"]["queue"] if queue["queueName"] == "root.etl"]
    assert (info["type"], queue["numActiveApps"]) == ("fairScheduler", 1)
    assert (queue["usedResources"]["memory"], queue["fairResources"]["memory"]) == (6144, 24576)


@pytest.mark.parametrize("cluster", ["--scheduler fifo"], indirect=True)
def test_the_fifo_scheduler_has_its_totals(cluster: Cluster) -> None:
    three_jobs(cluster)
    info = ResourceManager([cluster.web]).cluster_scheduler().data["scheduler"]["schedulerInfo"]
    assert (info["type"], info["usedCapacity"], info["numContainers"]) == ("fifoScheduler", 0.25, 5)


@pytest.mark.parametrize("cluster", ["--scheduler fair"], indirect=True)
def test_prometheus_parses_the_metrics_whatever_a_queue_is_called(cluster: Cluster) -> None:
    three_jobs(cluster, 'a"b\\c')
    with urlopen(f"{cluster.web}/metrics") as answer:
        families = list(text_string_to_metric_families(answer.read().decode()))
    values = {(it.name, *it.labels.values()): it.value for family in families for it in family.samples}
    assert values["yarnsim_queue_memory_bytes", 'root.a"b\\c', "allocated"] == 6 << 30
    assert (values["yarnsim_jobs", "RUNNING"], values["yarnsim_jobs_ended_total", "KILLED"]) == (1, 1)
    assert values["yarnsim_allocate_seconds_bucket", "+Inf"] == values["yarnsim_allocate_seconds_count",] > 0
