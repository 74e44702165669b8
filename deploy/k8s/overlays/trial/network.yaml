apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: servers
spec:
  podSelector:
    matchExpressions: [{key: foldlink/role, operator: Exists}]
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {matchLabels: {app: prometheus}}}]
      ports: [{port: 9090}]
  egress:
    - to: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [postgres, s3]}]}}]
      ports: [{port: 5432}, {port: 8333}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: storage
spec:
  podSelector:
    matchExpressions: [{key: app, operator: In, values: [postgres, s3]}]
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {matchLabels: {foldlink/role: gateway}}}]
      ports: [{port: 5432}]
    - from: [{podSelector: {matchExpressions: [{key: foldlink/role, operator: Exists}]}}]
      ports: [{port: 8333}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: monitoring
spec:
  podSelector:
    matchExpressions: [{key: app, operator: In, values: [prometheus, grafana]}]
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app: grafana}}
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: keda}}
      ports: [{port: 9090}]
  egress:
    - to: [{podSelector: {}}]
      ports: [{port: 9090}]
