# Production, for a site whose systems call the tiers themselves. A tier at zero could not hear them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../production]
patches:
  - target: {kind: ScaledObject}
    patch: '- {op: replace, path: /spec/minReplicaCount, value: 1}'
  - target: {kind: NetworkPolicy, name: tiers}
    patch: |
      - op: add
        path: /spec/ingress/0/from/-
        value: {podSelector: {matchLabels: {foldlink/client: "true"}}}
      - op: add
        path: /spec/ingress/0/from/-
        value: {namespaceSelector: {matchLabels: {foldlink/client: "true"}}}
