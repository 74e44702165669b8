# GPU inference, and PostgreSQL and S3 of your own. It needs KEDA and prometheus-operator.
# Set the four things that are marked, here or in an overlay on top of this one.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: foldlink
transformers: [../../own-backlog]
resources:
  - ../../base
  - ../../../monitoring/dashboard
  - pod-monitor.yaml
  - rules.yaml
  - network.yaml
images: # 1. Put your registry in front of each new name.
  - {name: foldlink-gateway, newName: foldlink-gateway}
  - {name: foldlink-msa, newName: foldlink-msa}
  - {name: foldlink-inference-cpu, newName: foldlink-inference}
  - {name: foldlink-folding, newName: foldlink-folding}
  - {name: foldlink-assembly, newName: foldlink-assembly}
  - {name: foldlink-training, newName: foldlink-training}
configMapGenerator:
  - name: foldlink
    behavior: merge
    literals: # 2. Your bucket. For a store other than Amazon's, add AWS_ENDPOINT.
      - FOLDLINK_ARTIFACTS=s3://foldlink/artifacts
      - AWS_REGION=us-east-1
labels: # 3. What your Prometheus selects PodMonitors and rules by.
  - pairs: {release: kube-prometheus-stack}
patches:
  - path: resources.yaml
  - target: {kind: ScaledObject}
    patch: | # 4. Your Prometheus. Its namespace is also named in network.yaml.
      - op: replace
        path: /spec/triggers/0/metadata/serverAddress
        value: http://prometheus-operated.monitoring.svc:9090
  - target: {kind: ScaledObject, name: msa|folding}
    patch: '- {op: replace, path: /spec/maxReplicaCount, value: 100}'
  - target: {kind: ScaledObject, name: inference}
    patch: '- {op: replace, path: /spec/maxReplicaCount, value: 8}'
