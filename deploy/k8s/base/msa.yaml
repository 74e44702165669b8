apiVersion: apps/v1
kind: Deployment
metadata:
  name: msa
spec:
  selector:
    matchLabels: {app: msa}
  template:
    metadata:
      labels: {app: msa, foldlink/role: tier}
    spec:
      containers:
        - name: foldlink
          image: foldlink-msa:0.1.0
          command: [foldlink, serve, msa]
          env:
            - {name: FOLDLINK_DATABASES, value: /databases}
          volumeMounts:
            - {name: databases, mountPath: /databases, readOnly: true}
          # 0.5 GB for a search of FASTA, and 1.4 GB for MMseqs2 on a small database.
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
      volumes:
        - {name: databases, persistentVolumeClaim: {claimName: databases}}
---
apiVersion: v1
kind: Service
metadata:
  name: msa
spec:
  clusterIP: None
  selector: {app: msa}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: msa
spec:
  maxUnavailable: 25%
  selector:
    matchLabels: {app: msa}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: msa
spec:
  scaleTargetRef: {name: msa}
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
          sum(max by (state) (foldlink_tasks{namespace=~"|foldlink|", tier="msa"}))
          + (sum(foldlink_direct_calls{namespace=~"|foldlink|", tier="msa"}) or vector(0))
          + (sum(rate(foldlink_direct_refusals_total{namespace=~"|foldlink|", tier="msa"}[1m])) or vector(0))
        threshold: "2" # The slots of one replica.
        ignoreNullValues: "false" # With no gateway to ask, the tier stays as it is.
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: databases
spec:
  accessModes: [ReadWriteMany]
  resources:
    # Room for UniRef90 with its MMseqs2 index; docs/search.md has the figures.
    requests: {storage: 1Ti}
