# List this under `transformers` in any overlay that sets a namespace, so that its tiers scale on its
# own backlog alone.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [queries.yaml]
