"""Two installations that share a Prometheus."""

import json
import os
import re
import subprocess

import yaml

from foldlink.core.settings import TIERS
from tests.cluster.pods import K8S, render
from tests.support import ROOT, program


def test_each_installation_scales_on_its_own_backlog_and_shows_its_own_jobs(tmp_path):
    k8s = os.path.relpath(K8S, tmp_path)
    overlay = {
        "namespace": "second",
        "resources": [f"{k8s}/overlays/production"],
        "transformers": [f"{k8s}/own-backlog"],
    }
    (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
    series, checks = [], []
    for namespace, folder, count in (("foldlink", "overlays/direct", 1), ("second", tmp_path, 10)):
        objects = render(folder)
        for tier in TIERS:
            labels = f'namespace="{namespace}", tier="{tier}"'
            series += [
                (f'foldlink_tasks{{{labels}, state="queued"}}', f"{count}+0x4"),
                (f"foldlink_direct_calls{{{labels}}}", f"{count}+0x4"),
                (f"foldlink_direct_refusals_total{{{labels}}}", f"0+{15 * count}x4"),
            ]
            (trigger,) = objects["ScaledObject", tier]["spec"]["triggers"]
            checks.append((f"round({trigger['metadata']['query']})", 3 * count))
        series.append((f'foldlink_jobs{{namespace="{namespace}", state="queued"}}', f"{count}+0x4"))
        checks.append((panel_queries()[0].replace("$namespace", namespace), count))
    case = {
        "interval": "15s",
        "input_series": [{"series": name, "values": values} for name, values in series],
        "promql_expr_test": [
            {"expr": query, "eval_time": "1m", "exp_samples": [{"labels": "{}", "value": value}]}
            for query, value in checks
        ],
    }
    (tmp_path / "cases.yaml").write_text(yaml.safe_dump({"tests": [case]}))

    subprocess.run([program("promtool"), "test", "rules", tmp_path / "cases.yaml"], check=True)


def test_every_series_of_the_dashboard_is_of_the_chosen_namespace():
    selectors = re.findall(r"foldlink_\w+(\{[^,}]*)?", " ".join(panel_queries()))

    assert set(selectors) == {'{namespace=~"$namespace|"'}


def panel_queries():
    dashboard = json.loads((ROOT / "deploy/monitoring/dashboard/foldlink.json").read_text())
    return [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", ())]
