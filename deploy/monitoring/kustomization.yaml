# The settings of a Prometheus and a Grafana of Foldlink's own, as the trial overlay has.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [dashboard]
configMapGenerator:
  - {name: prometheus, files: [prometheus.yaml, alerts.yaml]}
  - {name: grafana-provisioning, files: [datasource.yaml, provider.yaml]}
  - {name: grafana, envs: [grafana.env]}
