# A pod that is restarted resumes the batch, since its results are on a volume.
apiVersion: batch/v1
kind: Job
metadata:
  name: example-batch
spec:
  backoffLimit: 4
  podFailurePolicy:
    rules: # Status 2 is bad input, which another try will not mend.
      - {action: FailJob, onExitCodes: {operator: In, values: [2]}}
  template:
    metadata:
      labels: {app: example-batch, foldlink/client: "true"}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: foldlink
          image: foldlink-gateway:0.1.0
          command: [foldlink, batch, /inputs/designs.fasta, --single-sequence, --effort, fast, --models, "1", -o, /results/designs]
          env:
            - {name: FOLDLINK_SERVER, value: "gateway:50051"}
            - {name: FOLDLINK_TLS_CA, value: /tls/ca.crt}
            - name: FOLDLINK_TOKEN
              valueFrom: {secretKeyRef: {name: foldlink, key: user-token}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: inputs, mountPath: /inputs, readOnly: true}
            - {name: results, mountPath: /results}
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: inputs, configMap: {name: batch-inputs}}
        - {name: results, persistentVolumeClaim: {claimName: results}}
        - {name: tls, secret: {secretName: foldlink-tls, items: [{key: ca.crt, path: ca.crt}]}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: results
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
