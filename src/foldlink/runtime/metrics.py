"""Prometheus metrics. Every label has a small, fixed set of values."""

from prometheus_client import Counter, Gauge, Histogram

CALLS = Counter("foldlink_rpc_calls", "Calls that have ended.", ["service", "method", "code"])
DURATION = Histogram(
    "foldlink_rpc_duration_seconds",
    "How long calls took.",
    ["service", "method"],
    buckets=(0.01, 0.05, 0.25, 1, 5, 15, 60, 300, 1200, 3600),
)
SLOTS = Gauge("foldlink_slots", "Computing calls that this server can run at once.", ["tier"])
SLOTS_BUSY = Gauge("foldlink_slots_busy", "Computing calls that it is running.", ["tier"])
