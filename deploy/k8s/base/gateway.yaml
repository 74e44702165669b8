apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app: gateway}
  template:
    metadata:
      labels: {app: gateway, foldlink/role: gateway}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: gateway}
      containers:
        - name: foldlink
          image: foldlink-gateway:0.1.0
          command: [foldlink, serve, gateway]
          env:
            - {name: FOLDLINK_MSA_ADDRESS, value: "msa:50051"}
            - {name: FOLDLINK_INFERENCE_ADDRESS, value: "inference:50051"}
            - {name: FOLDLINK_FOLDING_ADDRESS, value: "folding:50051"}
            - {name: FOLDLINK_ASSEMBLY_ADDRESS, value: "assembly:50051"}
            - {name: FOLDLINK_TLS_CA, value: /tls/ca.crt}
            - name: FOLDLINK_TOKEN
              valueFrom: {secretKeyRef: {name: foldlink, key: gateway-token}}
            - name: FOLDLINK_POSTGRES_URL
              valueFrom: {secretKeyRef: {name: foldlink, key: postgres-url}}
          # 0.2 GB in steady work. The rest is for reading several large alignments at once.
          resources:
            requests: {cpu: 250m, memory: 384Mi}
            limits: {memory: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app: gateway}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway-pods
spec:
  clusterIP: None
  selector: {app: gateway}
  ports:
    - {name: metrics, port: 9090}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: gateway}
