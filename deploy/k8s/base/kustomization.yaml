apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - gateway.yaml
  - msa.yaml
  - inference.yaml
  - weights.yaml
  - folding.yaml
  - assembly.yaml
  - network.yaml
configMapGenerator:
  - name: foldlink
    literals:
      - FOLDLINK_LISTEN=0.0.0.0:50051
      - FOLDLINK_METRICS=0.0.0.0:9090
      - FOLDLINK_PROBES=0.0.0.0:8081
      - FOLDLINK_TLS_CERT=/tls/tls.crt
      - FOLDLINK_TLS_KEY=/tls/tls.key
      - FOLDLINK_TOKENS=/access/tokens
      # A pod that is told to stop finishes its calls, however long their deadline lets them run.
      - FOLDLINK_CALL_HOURS=12
      - FOLDLINK_DRAIN_SECONDS=43200
patches:
  - {path: server.yaml, target: {kind: Deployment}}
