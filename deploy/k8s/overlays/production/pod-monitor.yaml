apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: foldlink
spec:
  selector:
    matchExpressions: [{key: foldlink/role, operator: Exists}]
  podMetricsEndpoints:
    - {port: metrics, interval: 15s}
