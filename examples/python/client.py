"""Submits an uber job and a wide one to a live cluster, and follows both. Usage: client.py [ADDRESS]"""

import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import grpc
from yarnsim.v1.client_pb2 import JobEvent, JobId, JobReport, SubmitJobRequest
from yarnsim.v1.client_pb2_grpc import ClientServiceStub
from yarnsim.v1.job_pb2 import Job, MapReduceWork


def run(cluster: ClientServiceStub, name: str, maps: int) -> JobReport:
    work = MapReduceWork(maps=maps, reduces=1, input_bytes=maps << 20, map_time="uniform(4s,8s)")
    job = Job(name=name, map_reduce=work, hadoop={"mapreduce.job.ubertask.enable": "true"})
    # With a request id, sending this again after a timeout could not start a second job.
    report = cluster.SubmitJob(SubmitJobRequest(job=job, request_id=str(uuid.uuid4())), timeout=30)
    for event in cluster.WatchJob(JobId(job_id=report.job_id)):
        report, kind = event.job, JobEvent.Kind.Name(event.kind)
        sys.stdout.write(f"{event.time_ms / 1000:9.1f}s {name} {kind} {report.progress.overall:.0%}\n")
    return report


def main(address: str = "127.0.0.1:8032") -> None:
    with grpc.insecure_channel(address) as channel, ThreadPoolExecutor() as pool:
        cluster = ClientServiceStub(channel)
        jobs = [pool.submit(run, cluster, "small", 2), pool.submit(run, cluster, "wide", 12)]
        for report in [job.result() for job in jobs]:
            state = JobReport.State.Name(report.state)
            print(f"{report.name}: {state}, uber={report.uber}, {len(report.counters)} counters")


if __name__ == "__main__":
    main(*sys.argv[1:])
