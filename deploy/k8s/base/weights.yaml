# It downloads and converts the network's weights. If the volume has them, it only checks them.
apiVersion: batch/v1
kind: Job
metadata:
  name: weights
spec:
  backoffLimit: 6
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels: {app: weights}
    spec:
      restartPolicy: OnFailure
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
          image: foldlink-training:0.1.0
          command: [foldlink, weights, -o, /weights/model]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: weights, mountPath: /weights}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: weights, persistentVolumeClaim: {claimName: weights}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: weights
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
