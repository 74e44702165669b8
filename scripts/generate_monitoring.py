"""Write the Grafana dashboard, and the alerts as a PrometheusRule. With --check, compare only."""

import argparse
import json
import re
import sys
import textwrap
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


def rate(series: str, by: str = "", window: str = "$__rate_interval") -> str:
    return f"sum by ({by}) (rate({series}[{window}]))"


def quantile(share: float, name: str, by: str, where: str = "") -> str:
    return f"histogram_quantile({share}, {rate(f'{name}_bucket{where}', f'le, {by}', '10m')})"


LIVE = 'sum(max by (state) (foldlink_jobs{state=~"queued|running"}))'
PACE = rate("foldlink_jobs_ended_total", window="10m")
FAILED = 'foldlink_jobs_ended_total{state="failed"}'
QUICK = '{method=~"CreateJob|GetJob|ListJobs|CancelJob|GetArtifact"}'
WAITING = 'max by (method) (foldlink_tasks_by_method{state="queued"})'
WORKED_BY_KIND = rate("foldlink_stage_duration_seconds_sum", "method", "10m")
SCREENED = "increase(foldlink_screened_pairs_total[1d])"
MODELLED = 'foldlink_stage_duration_seconds_count{method=~"AssembleComplex|RankModels"}'
ROWS = {
    "When will the batch end?": [
        Panel("Jobs left", "Queued and running.", "short", {"": LIVE}, "stat"),
        Panel(
            "Jobs an hour", "Over the last ten minutes.", "short", {"": f"3600 * {PACE}"}, "stat"
        ),
        Panel(
            "Time left",
            "At that pace. Blank while no job ends.",
            "s",
            {"": f"{LIVE} / ({PACE} > 0)"},
            "stat",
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
        ),
        Panel(
            "Median confidence",
            "A chain's estimated TM-score, or a complex's probability.",
            "none",
            {"{{kind}}": quantile(0.5, "foldlink_model_confidence", "kind")},
        ),
    ],
    "Which tier is the bottleneck?": [
        Panel(
            "Calls waiting",
            "The bottleneck has the most.",
            "short",
            {"{{tier}}": 'max by (tier) (foldlink_tasks{state="queued"})'},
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
        ),
        Panel(
            "Replicas",
            "Those that answer a gateway.",
            "short",
            {"{{tier}}": "max by (tier) (foldlink_replicas)"},
        ),
        Panel(
            "Median time of a stage",
            "",
            "s",
            {"{{method}}": quantile(0.5, "foldlink_stage_duration_seconds", "method")},
        ),
        Panel(
            "Inference replicas by device",
            "",
            "short",
            {"{{device}}": "count by (device) (foldlink_device_info)"},
        ),
        Panel(
            "Cores in use",
            "With subprocesses.",
            "short",
            {"{{instance}}": rate("foldlink_cpu_seconds_total", "instance")},
        ),
        Panel("Memory", "With subprocesses.", "bytes", {"{{instance}}": "foldlink_memory_bytes"}),
    ],
    "Which kind of work is it?": [
        Panel(
            "Calls waiting, by kind",
            "A screen's calls each hold many pairs.",
            "short",
            {"{{method}}": f"{WAITING} > 0"},
        ),
        Panel(
            "Share of the workers' time",
            "Of the calls that ended in the last ten minutes.",
            "percentunit",
            {"{{method}}": f"({WORKED_BY_KIND} > 0) / scalar(sum({WORKED_BY_KIND}))"},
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
        ),
        Panel(
            "Refused and failed calls, a minute",
            "Without the refusals of full workers, which are routine.",
            "short",
            {
                "{{method}} {{code}}": "60 * "
                + rate('foldlink_rpc_calls_total{code!~"OK|RESOURCE_EXHAUSTED"}', "method, code")
            },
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
        "fieldConfig": {"defaults": {"unit": panel.unit, "min": 0}, "overrides": []},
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
        panels.append({"type": "row", "title": title, "gridPos": {"x": 0, "y": y, "w": 24, "h": 1}})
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
