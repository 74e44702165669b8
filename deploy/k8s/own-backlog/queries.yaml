# Each of KEDA's queries has namespace=~"|NAME|" three times, and this writes NAME. The empty choices
# match series without that label, as from a Prometheus that serves one installation.
apiVersion: builtin
kind: ReplacementTransformer
metadata:
  name: own-backlog
replacements:
  - source: {kind: Deployment, name: gateway, fieldPath: metadata.namespace}
    targets:
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.0.metadata.query]
        options: {delimiter: "|", index: 1}
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.0.metadata.query]
        options: {delimiter: "|", index: 3}
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.0.metadata.query]
        options: {delimiter: "|", index: 5}
