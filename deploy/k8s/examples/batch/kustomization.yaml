apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: foldlink
resources: [job.yaml]
configMapGenerator:
  - {name: batch-inputs, files: [designs.fasta]}
