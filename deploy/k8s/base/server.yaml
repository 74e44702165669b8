# What the gateway and every tier have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 43260
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: foldlink
          envFrom:
            - configMapRef: {name: foldlink}
          env:
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: foldlink, key: s3-access-key}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: foldlink, key: s3-secret-key}}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9090}
          # The kubelet's gRPC probes cannot speak TLS, so port 8081 offers health, and nothing else.
          startupProbe: {grpc: {port: 8081}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 90}
          readinessProbe: {grpc: {port: 8081}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 6}
          livenessProbe: {grpc: {port: 8081}, periodSeconds: 30, timeoutSeconds: 20, failureThreshold: 10}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: access, mountPath: /access, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: tls, secret: {secretName: foldlink-tls, defaultMode: 0440}}
        - name: access
          secret: {secretName: foldlink, defaultMode: 0440, items: [{key: tokens, path: tokens}]}
