version: v2
modules:
  - path: protos
lint:
  use:
    - STANDARD
    - COMMENTS
  # Resources such as Job and Artifact are returned as they are, by several RPCs.
  except:
    - RPC_RESPONSE_STANDARD_NAME
    - RPC_REQUEST_RESPONSE_UNIQUE
breaking:
  use:
    - FILE
