apiVersion: apps/v1
kind: Deployment
metadata:
  name: assembly
spec:
  selector:
    matchLabels: {app: assembly}
  template:
    metadata:
      labels: {app: assembly, foldlink/role: tier}
    spec:
      containers:
        - name: foldlink
          image: foldlink-assembly:0.1.0
          command: [foldlink, serve, assembly]
          # 0.9 GB for up to 20 subunits of usual size.
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: assembly
spec:
  clusterIP: None
  selector: {app: assembly}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: assembly
spec:
  maxUnavailable: 25%
  selector:
    matchLabels: {app: assembly}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: assembly
spec:
  scaleTargetRef: {name: assembly}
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
          sum(max by (state) (foldlink_tasks{namespace=~"|foldlink|", tier="assembly"}))
          + (sum(foldlink_direct_calls{namespace=~"|foldlink|", tier="assembly"}) or vector(0))
          + (sum(rate(foldlink_direct_refusals_total{namespace=~"|foldlink|", tier="assembly"}[1m])) or vector(0))
        threshold: "2" # The slots of one replica.
        ignoreNullValues: "false" # With no gateway to ask, the tier stays as it is.
