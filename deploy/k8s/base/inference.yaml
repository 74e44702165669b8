apiVersion: apps/v1
kind: Deployment
metadata:
  name: inference
spec:
  selector:
    matchLabels: {app: inference}
  template:
    metadata:
      labels: {app: inference, foldlink/role: tier}
    spec:
      containers:
        - name: foldlink
          image: foldlink-inference-cpu:0.1.0
          command: [foldlink, serve, inference]
          env:
            - {name: FOLDLINK_WEIGHTS, value: /weights/model}
            - {name: FOLDLINK_DEVICE, value: cpu}
          volumeMounts:
            - {name: weights, mountPath: /weights, readOnly: true}
          # 2.1 GB at 500 residues. The limit holds 1,500; a job that would pass it is refused.
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 16Gi}
      initContainers:
        - name: wait-for-weights
          image: foldlink-inference-cpu:0.1.0
          command: [sh, -c, "until [ -f /weights/model/manifest.json ]; do sleep 2; done"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: weights, mountPath: /weights, readOnly: true}
      volumes:
        - {name: weights, persistentVolumeClaim: {claimName: weights}}
---
apiVersion: v1
kind: Service
metadata:
  name: inference
spec:
  clusterIP: None
  selector: {app: inference}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: inference
spec:
  maxUnavailable: 25%
  selector:
    matchLabels: {app: inference}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: inference
spec:
  scaleTargetRef: {name: inference}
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
          sum(max by (state) (foldlink_tasks{namespace=~"|foldlink|", tier="inference"}))
          + (sum(foldlink_direct_calls{namespace=~"|foldlink|", tier="inference"}) or vector(0))
          + (sum(rate(foldlink_direct_refusals_total{namespace=~"|foldlink|", tier="inference"}[1m])) or vector(0))
        threshold: "1" # The slots of one replica.
        ignoreNullValues: "false" # With no gateway to ask, the tier stays as it is.
