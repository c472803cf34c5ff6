"""An application master that runs five containers of ten seconds each. Usage: master.py [ADDRESS]"""

import sys
import time

import grpc
from yarnsim.v1.client_pb2 import SubmitJobRequest
from yarnsim.v1.client_pb2_grpc import ClientServiceStub
from yarnsim.v1.common_pb2 import Progress, Resource
from yarnsim.v1.job_pb2 import Job, UnmanagedWork
from yarnsim.v1.master_pb2 import AllocateRequest, Ask, Container, FinishMasterRequest, RegisterMasterRequest
from yarnsim.v1.master_pb2_grpc import MasterServiceStub
from yarnsim.v1.node_pb2 import ContainerCommand, ContainerCommands
from yarnsim.v1.node_pb2_grpc import ContainerServiceStub

TASKS = 5
SIZE = Resource(memory_mb=2048, vcores=1)


def start(container: Container) -> bool:
    """No process runs in a container, so its master says when it will exit."""
    command = ContainerCommand(container_id=container.container_id, node=container.node, after_ms=10_000)
    with grpc.insecure_channel(container.address) as channel:
        results = ContainerServiceStub(channel).StartContainers(ContainerCommands(commands=[command]), timeout=30)
    return not results.unreachable


def run(rm: MasterServiceStub, attempt_id: str) -> None:
    rm.RegisterMaster(RegisterMasterRequest(attempt_id=attempt_id), timeout=30)
    running: set[str] = set()
    surplus: list[str] = []
    done = response_id = 0
    while done < TASKS:
        # An ask is how many are wanted now, not how many more. One that crosses a grant brings a surplus.
        ask = Ask(priority=1, size=SIZE, count=TASKS - done - len(running))
        progress = Progress(overall=done / TASKS)
        request = AllocateRequest(
            attempt_id=attempt_id, response_id=response_id, asks=[ask], releases=surplus, progress=progress
        )
        response = rm.Allocate(request, timeout=30)
        response_id, surplus = response.response_id, []
        for status in response.completed:
            if status.container_id in running:
                running.remove(status.container_id)
                done += status.exit_status == 0
        for container in response.granted:
            if done + len(running) < TASKS and start(container):
                running.add(container.container_id)
                print(f"{response.clock.now_ms / 1000:9.1f}s started {container.container_id} on {container.node}")
            else:
                surplus.append(container.container_id)
        time.sleep(1 / max(response.clock.speed, 1))
    rm.FinishMaster(FinishMasterRequest(attempt_id=attempt_id, status=FinishMasterRequest.SUCCEEDED), timeout=30)


def main(address: str = "127.0.0.1:8032") -> None:
    with grpc.insecure_channel(address) as channel:
        job = Job(name="my-master", unmanaged=UnmanagedWork())
        report = ClientServiceStub(channel).SubmitJob(SubmitJobRequest(job=job), timeout=30)
        run(MasterServiceStub(channel), report.attempt_id)
        print(f"{report.application_id} is done")


if __name__ == "__main__":
    main(*sys.argv[1:])
