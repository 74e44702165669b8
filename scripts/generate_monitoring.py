"""Write the Grafana dashboard, and the alerts as a PrometheusRule. With --check, compare only."""

import argparse
import json
import re
import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

DEPLOY = Path(__file__).resolve().parents[1] / "deploy"
SOURCE = {"type": "prometheus", "uid": "${source}"}


class Panel(NamedTuple):
    title: str
    note: str
    unit: str
    queries: dict[str, str]  # By legend.
    kind: str = "timeseries"
    display: Mapping[str, object] = {}  # More of Grafana's defaults for its values.


def rate(series: str, by: str = "", window: str = "$__rate_interval") -> str:
    return f"sum by ({by}) (rate({series}[{window}]))"


def quantile(share: float, name: str, by: str, where: str = "") -> str:
    """Leave out a series with no observations, whose quantile is not a number."""
    buckets = rate(f"{name}_bucket{where}", f"le, {by}", "10m")
    return f"histogram_quantile({share}, {buckets}) >= 0"


def by_service(combine: str, series: str) -> dict[str, str]:
    """Combine a measure of each server over the replicas of each tier, and over the gateways."""
    of_tiers = f"(foldlink_slots > bool 0) * on (instance) group_left () {series}"
    return {
        "{{tier}}": f"{combine} by (tier) ({of_tiers})",
        "gateway": f"{combine}({series} and on (instance) foldlink_replicas)",
    }


LIVE = 'sum(max by (state) (foldlink_jobs{state=~"queued|running"}))'
ENDED = 'sum(increase(foldlink_jobs_ended_total{state!="cancelled"}[10m]))'
BUSY_SECONDS = f"5 * count_over_time(({LIVE} > 0)[10m:5s])"
ERRORS = 'foldlink_rpc_calls_total{code!~"OK|RESOURCE_EXHAUSTED"}'
# A series starts at its first error, which `increase` would miss.
NEW_ERRORS = f"({ERRORS} unless {ERRORS} offset 10m) or increase({ERRORS}[10m])"
CALLS_BY_KIND = rate("foldlink_stage_duration_seconds_count", "method", "10m")
FAILED = 'foldlink_jobs_ended_total{state="failed"}'
QUICK = '{method=~"CreateJob|GetJob|ListJobs|CancelJob|GetArtifact"}'
WAITING = 'max by (method) (foldlink_tasks_by_method{state="queued"})'
WORKED_BY_KIND = rate("foldlink_stage_duration_seconds_sum", "method", "10m")
SCREENED = "increase(foldlink_screened_pairs_total[1d])"
MODELLED = 'foldlink_stage_duration_seconds_count{method=~"AssembleComplex|RankModels"}'
SHARE, WHOLE = {"max": 1}, {"decimals": 0}
WHOLE_OR_NONE = {**WHOLE, "noValue": "None"}
ROWS = {
    "When will the batch end?": [
        Panel("Jobs left", "Queued and running.", "short", {"": LIVE}, "stat"),
        Panel(
            "Jobs an hour",
            "Over that part of the last ten minutes in which there were jobs. "
            "Cancelled ones do not count.",
            "short",
            {"": f"3600 * {ENDED} / ({BUSY_SECONDS})"},
            "stat",
            WHOLE_OR_NONE,
        ),
        Panel(
            "Time left",
            "At that pace.",
            "s",
            {"": f"{LIVE} * {BUSY_SECONDS} / ({ENDED} > 0)"},
            "stat",
            {"noValue": "Unknown"},
        ),
        Panel(
            "Failed in the last hour",
            "",
            "short",
            {"": f"round(sum(increase({FAILED}[1h])))"},
            "stat",
        ),
    ],
    "Is work flowing?": [
        Panel(
            "Jobs by state",
            "All that the store keeps.",
            "short",
            {"{{state}}": "max by (state) (foldlink_jobs)"},
        ),
        Panel(
            "Jobs ending, a minute",
            "",
            "short",
            {"{{state}}": f"60 * {rate('foldlink_jobs_ended_total', 'state')}"},
        ),
        Panel(
            "Stages from the cache",
            "",
            "percentunit",
            {
                "{{tier}}": rate('foldlink_cache_lookups_total{outcome="hit"}', "tier", "10m")
                + f" / ({rate('foldlink_cache_lookups_total', 'tier', '10m')} > 0)"
            },
            display=SHARE,
        ),
        Panel(
            "Median confidence",
            "A chain's estimated TM-score, or a complex's probability.",
            "none",
            {"{{kind}}": quantile(0.5, "foldlink_model_confidence", "kind")},
            display=SHARE,
        ),
    ],
    "Which tier is the bottleneck?": [
        Panel(
            "Calls waiting",
            "The bottleneck has the most.",
            "short",
            {"{{tier}}": 'max by (tier) (foldlink_tasks{state="queued"})'},
            display=WHOLE,
        ),
        Panel(
            "Longest wait",
            "",
            "s",
            {"{{tier}}": "max by (tier) (foldlink_oldest_task_age_seconds)"},
        ),
        Panel(
            "Slots in use",
            "",
            "percentunit",
            {"{{tier}}": "sum by (tier) (foldlink_slots_busy) / sum by (tier) (foldlink_slots)"},
            display=SHARE,
        ),
        Panel(
            "Replicas",
            "Those that answer a gateway.",
            "short",
            {"{{tier}}": "max by (tier) (foldlink_replicas)"},
            display=WHOLE,
        ),
        Panel(
            "Mean time of a stage",
            "Of the calls that ended in the last ten minutes.",
            "s",
            {"{{method}}": f"{WORKED_BY_KIND} / ({CALLS_BY_KIND} > 0)"},
        ),
        Panel(
            "Inference replicas by device",
            "",
            "short",
            {"{{device}}": "count by (device) (foldlink_device_info)"},
            display=WHOLE_OR_NONE,
        ),
        Panel(
            "Cores in use",
            "By all the replicas, with their subprocesses. "
            "A server with several services counts for each.",
            "short",
            by_service("sum", "rate(foldlink_cpu_seconds_total[$__rate_interval])"),
        ),
        Panel(
            "Memory",
            "Of the largest replica, with its subprocesses. "
            "A server with several services counts for each.",
            "bytes",
            by_service("max", "foldlink_memory_bytes"),
        ),
    ],
    "Which kind of work is it?": [
        Panel(
            "Calls waiting, by kind",
            "A screen's calls each hold many pairs.",
            "short",
            {"{{method}}": f"{WAITING} > 0"},
            display=WHOLE_OR_NONE,
        ),
        Panel(
            "Share of the workers' time",
            "Of the calls that ended in the last ten minutes.",
            "percentunit",
            {"{{method}}": f"({WORKED_BY_KIND} > 0) / scalar(sum({WORKED_BY_KIND}))"},
            display=SHARE,
        ),
        Panel(
            "Assemblies and rankings, an hour",
            "Without those from the cache.",
            "short",
            {"{{method}}": f"3600 * {rate(MODELLED, 'method', '10m')}"},
        ),
        Panel(
            "Screened pairs, in the last day",
            "A screen's pairs are counted when it ends.",
            "short",
            {"{{outcome}}": f"round(sum by (outcome) ({SCREENED}))"},
        ),
    ],
    "What is failing?": [
        Panel(
            "Failed jobs by reason",
            "In the last ten minutes.",
            "short",
            {"{{reason}}": f"round(sum by (reason) (increase({FAILED}[10m]))) > 0"},
            display=WHOLE_OR_NONE,
        ),
        Panel(
            "Refused and failed calls",
            "In the last ten minutes. Without the refusals of full workers, which are routine.",
            "short",
            {"{{method}} {{code}}": f"round(sum by (method, code) ({NEW_ERRORS})) > 0"},
            display=WHOLE_OR_NONE,
        ),
        Panel(
            "Calls made again, a minute",
            "",
            "short",
            {"{{tier}} {{cause}}": f"60 * {rate('foldlink_retries_total', 'tier, cause')}"},
        ),
        Panel(
            "Quick calls, 99th percentile",
            "",
            "s",
            {"{{method}}": quantile(0.99, "foldlink_rpc_duration_seconds", "method", QUICK)},
        ),
    ],
}


def in_namespace(query: str) -> str:
    """Keep to the chosen installation. A Prometheus that serves only one may have no such label."""
    chosen = 'namespace=~"$namespace|"'
    return re.sub(
        r"(foldlink_\w+)(?:\{(.*?)\})?",
        lambda series: f"{series[1]}{{{', '.join(filter(None, [chosen, series[2]]))}}}",
        query,
    )


def describe(panel: Panel, place: dict[str, int]) -> dict[str, Any]:
    is_stat = panel.kind == "stat"
    return {
        "type": panel.kind,
        "title": panel.title,
        "description": panel.note,
        "gridPos": place,
        "datasource": SOURCE,
        "fieldConfig": {
            "defaults": {"unit": panel.unit, "min": 0, **panel.display},
            "overrides": [],
        },
        "options": {"colorMode": "none", "graphMode": "none"} if is_stat else {},
        "targets": [
            {
                "refId": chr(65 + k),
                "expr": in_namespace(query),
                "legendFormat": legend,
                "instant": is_stat,
            }
            for k, (legend, query) in enumerate(panel.queries.items())
        ],
    }


def dashboard() -> str:
    panels, y = [], 0
    for title, row in ROWS.items():
        bar = {"x": 0, "y": y, "w": 24, "h": 1}
        panels.append(
            {"type": "row", "title": title, "gridPos": bar, "collapsed": False, "panels": []}
        )
        height = 4 if row[0].kind == "stat" else 8
        for k, panel in enumerate(row):
            place = {"x": 6 * (k % 4), "y": y + 1 + height * (k // 4), "w": 6, "h": height}
            panels.append(describe(panel, place))
        y = place["y"] + height
    source = {"name": "source", "label": "Prometheus", "type": "datasource", "query": "prometheus"}
    namespace = {
        "name": "namespace",
        "label": "Namespace",
        "type": "query",
        "datasource": SOURCE,
        "query": "label_values(foldlink_processes, namespace)",
        "refresh": 1,  # Whenever the dashboard is opened.
    }
    whole = {
        "uid": "foldlink",
        "title": "Foldlink",
        "schemaVersion": 41,
        "refresh": "30s",
        "time": {"from": "now-3h", "to": "now"},
        "templating": {"list": [source, namespace]},
        "panels": [{"id": k, **panel} for k, panel in enumerate(panels, start=1)],
    }
    return json.dumps(whole, indent=1) + "\n"


def rules() -> str:
    return (
        "# Generated from deploy/monitoring/alerts.yaml by `make monitoring`.\n"
        "apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule\nmetadata:\n  name: foldlink\n"
        "spec:\n" + textwrap.indent((DEPLOY / "monitoring/alerts.yaml").read_text(), "  ")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    files = {
        "monitoring/dashboard/foldlink.json": dashboard(),
        "k8s/overlays/production/rules.yaml": rules(),
    }
    for name, text in files.items():
        if not parser.parse_args().check:
            (DEPLOY / name).write_text(text)
        elif (DEPLOY / name).read_text() != text:
            sys.exit(f"deploy/{name} is stale. Run `make monitoring`.")


if __name__ == "__main__":
    main()
