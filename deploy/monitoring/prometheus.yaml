# For Compose and the trial overlay. Each name resolves to all of its service's replicas.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: foldlink
    dns_sd_configs:
      - names: [gateway-pods, msa, inference, folding, assembly]
        type: A
        port: 9090
        refresh_interval: 10s
