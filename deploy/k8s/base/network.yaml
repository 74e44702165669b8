# Nothing but DNS passes unless a policy says so. The overlays add storage and monitoring.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-dns
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
# Callers are pods, or whole namespaces, with the label foldlink/client=true.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway
spec:
  podSelector:
    matchLabels: {foldlink/role: gateway}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {matchLabels: {foldlink/client: "true"}}
        - namespaceSelector: {matchLabels: {foldlink/client: "true"}}
      ports: [{port: 50051}]
  egress:
    - to: [{podSelector: {matchLabels: {foldlink/role: tier}}}]
      ports: [{port: 50051}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tiers
spec:
  podSelector:
    matchLabels: {foldlink/role: tier}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {matchLabels: {foldlink/role: gateway}}}]
      ports: [{port: 50051}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: clients
spec:
  podSelector:
    matchLabels: {foldlink/client: "true"}
  policyTypes: [Egress]
  egress:
    - to: [{podSelector: {matchExpressions: [{key: foldlink/role, operator: Exists}]}}]
      ports: [{port: 50051}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: weights
spec:
  podSelector:
    matchLabels: {app: weights}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}]
