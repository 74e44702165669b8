# For one node without a GPU. It brings its own PostgreSQL, S3, Prometheus and Grafana, and needs KEDA.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: foldlink
transformers: [../../own-backlog]
resources:
  - ../../base
  - ../../../monitoring
  - storage.yaml
  - monitoring.yaml
  - network.yaml
configMapGenerator:
  - name: foldlink
    behavior: merge
    literals:
      - FOLDLINK_ARTIFACTS=s3://foldlink/artifacts
      - AWS_ENDPOINT=http://s3:8333
      - AWS_ALLOW_HTTP=true
patches:
  - target: {kind: PersistentVolumeClaim}
    patch: '- {op: replace, path: /spec/accessModes, value: [ReadWriteOnce]}'
  - target: {kind: PersistentVolumeClaim, name: databases}
    patch: '- {op: replace, path: /spec/resources/requests/storage, value: 10Gi}'
  - target: {kind: ScaledObject}
    patch: '- {op: replace, path: /spec/maxReplicaCount, value: 2}'
  - target: {kind: Deployment, name: msa|inference|folding|assembly}
    patch: '- {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 250m}'
  - target: {kind: Deployment, name: inference}
    patch: '- {op: replace, path: /spec/template/spec/containers/0/resources/limits/memory, value: 4Gi}'
