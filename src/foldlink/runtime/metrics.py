"""The Prometheus metrics of every server. Every label has a small, fixed set of values."""

from collections.abc import Iterator
from contextlib import suppress

import psutil
from prometheus_client import REGISTRY, Counter, Gauge, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

SECONDS = (0.01, 0.05, 0.1, 0.25, 1, 2.5, 5, 15, 30, 60, 150, 300, 1200, 3600, 14_400)

CALLS = Counter("foldlink_rpc_calls", "Calls that have ended.", ["service", "method", "code"])
DURATION = Histogram(
    "foldlink_rpc_duration_seconds", "How long calls took.", ["service", "method"], buckets=SECONDS
)
SLOTS = Gauge("foldlink_slots", "Computing calls that this server can run at once.", ["tier"])
SLOTS_BUSY = Gauge("foldlink_slots_busy", "Computing calls that it is running.", ["tier"])
DEVICE = Gauge("foldlink_device_info", "Where inference runs.", ["device", "requested"])
DIRECT_CALLS = Gauge("foldlink_direct_calls", "Those that belong to no job.", ["tier"])
DIRECT_REFUSALS = Counter(
    "foldlink_direct_refusals", "Calls that belong to no job and found no free slot.", ["tier"]
)


class _Family(Collector):
    """Counts a server together with the programs that it runs, such as HHblits and PyRosetta."""

    def collect(self) -> Iterator[Metric]:
        server, processes, memory, seconds = psutil.Process(), 0, 0, 0.0
        for process in (server, *server.children(recursive=True)):
            with suppress(psutil.Error):
                memory += process.memory_info().rss
                seconds += sum(process.cpu_times()[:4])  # With its children that have ended.
                processes += 1
        yield GaugeMetricFamily("foldlink_processes", "The server and its subprocesses.", processes)
        yield GaugeMetricFamily("foldlink_memory_bytes", "Their resident memory.", memory)
        yield CounterMetricFamily("foldlink_cpu_seconds", "Their processor time.", seconds)


REGISTRY.register(_Family())
