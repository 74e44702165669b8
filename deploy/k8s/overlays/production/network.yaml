apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: servers
spec:
  podSelector:
    matchExpressions: [{key: foldlink/role, operator: Exists}]
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
      ports: [{port: 9090}]
  egress: # S3 and PostgreSQL. Add "to:" with their addresses if you know them.
    - ports: [{port: 443}, {port: 5432}]
