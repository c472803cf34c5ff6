"""A scheduler that gives each container to the application that holds least. Usage: scheduler.py [ADDRESS]

Start it, then `yarnsim run --scheduler-at ADDRESS`.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
from yarnsim.v1.scheduler_pb2 import Decision, Grant, Offer
from yarnsim.v1.scheduler_pb2_grpc import SchedulerServiceServicer, add_SchedulerServiceServicer_to_server


class FairShare(SchedulerServiceServicer):
    def Schedule(self, offer: Offer, context: grpc.ServicerContext) -> Decision:
        # Masters that filled the cluster would wait for ever for their tasks.
        may_start = offer.masters.memory_mb < offer.cluster_total.memory_mb / 4
        ready = [app for app in offer.candidates if may_start or not app.awaits_master]
        decision = Decision()
        # The offer is ours to scribble on, so it keeps the tally.
        while ready := [app for app in ready if app.demands and app.demands[0].size.memory_mb <= offer.free.memory_mb]:
            app = min(ready, key=lambda app: app.allocated.memory_mb)
            demand = app.demands[0]
            grant = Grant(application_id=app.application_id, priority=demand.priority, request_id=demand.request_id)
            decision.grants.append(grant)
            if app.awaits_master:
                break
            offer.free.memory_mb -= demand.size.memory_mb
            app.allocated.memory_mb += demand.size.memory_mb
            demand.count -= 1
            if demand.count == 0:
                del app.demands[0]
        return decision


def serve(scheduler: SchedulerServiceServicer, address: str) -> tuple[grpc.Server, int]:
    server = grpc.server(ThreadPoolExecutor(1))
    add_SchedulerServiceServicer_to_server(scheduler, server)
    port = server.add_insecure_port(address)
    server.start()
    return server, port


def main(address: str = "127.0.0.1:8030") -> None:
    server, port = serve(FairShare(), address)
    print(f"Scheduling on port {port}", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main(*sys.argv[1:])
