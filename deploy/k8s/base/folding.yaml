apiVersion: apps/v1
kind: Deployment
metadata:
  name: folding
spec:
  selector:
    matchLabels: {app: folding}
  template:
    metadata:
      labels: {app: folding, foldlink/role: tier}
    spec:
      containers:
        - name: foldlink
          image: foldlink-folding:0.1.0
          command: [foldlink, serve, folding]
          # About 0.5 GB for short chains. The limit holds one of 1,500 residues.
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {cpu: "2", memory: 6Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: folding
spec:
  clusterIP: None
  selector: {app: folding}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: folding
spec:
  maxUnavailable: 25%
  selector:
    matchLabels: {app: folding}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: folding
spec:
  scaleTargetRef: {name: folding}
  minReplicaCount: 0
  maxReplicaCount: 20
  pollingInterval: 15
  cooldownPeriod: 300
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.foldlink.svc:9090
        # The calls of jobs, those made directly, and direct callers that wait for a slot.
        query: |
          sum(max by (state) (foldlink_tasks{namespace=~"|foldlink|", tier="folding"}))
          + (sum(foldlink_direct_calls{namespace=~"|foldlink|", tier="folding"}) or vector(0))
          + (sum(rate(foldlink_direct_refusals_total{namespace=~"|foldlink|", tier="folding"}[1m])) or vector(0))
        threshold: "2" # The slots of one replica.
        ignoreNullValues: "false" # With no gateway to ask, the tier stays as it is.
