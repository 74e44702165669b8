apiVersion: 1
providers:
  - {name: Foldlink, type: file, options: {path: /dashboards}}
