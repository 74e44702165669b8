# The label is the one by which kube-prometheus-stack's Grafana finds dashboards.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: foldlink-dashboard
    files: [foldlink.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
