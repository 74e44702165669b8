apiVersion: apps/v1
kind: Deployment
metadata:
  name: inference
spec:
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: foldlink
          env:
            - {name: FOLDLINK_DEVICE, value: cuda}
          resources:
            requests: {memory: 4Gi}
            limits: {nvidia.com/gpu: 1}
---
# Room for the indexes of a large database, which MMseqs2 and HHblits read through the page cache.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: msa
spec:
  template:
    spec:
      containers:
        - name: foldlink
          resources:
            requests: {cpu: "8", memory: 32Gi}
            limits: {cpu: "8", memory: 64Gi}
