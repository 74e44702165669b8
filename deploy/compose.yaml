# One server. From this folder:
#   ./make-secrets.sh secrets THIS_SERVERS_NAME
#   docker compose --env-file secrets/compose.env up --build --detach
name: foldlink

x-service: &service
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 61m
  secrets: [ca.crt, tls.crt, tls.key, tokens]
  tmpfs: [/tmp]
  healthcheck:
    test: >-
      python -c "import grpc, sys; from grpc_health.v1 import health_pb2 as h, health_pb2_grpc as g;
      sys.exit(g.HealthStub(grpc.insecure_channel('127.0.0.1:8081')).Check(h.HealthCheckRequest(), timeout=5).status != 1)"
    start_period: 180s

x-environment: &environment
  FOLDLINK_LISTEN: 0.0.0.0:50051
  FOLDLINK_METRICS: 0.0.0.0:9090
  FOLDLINK_PROBES: 127.0.0.1:8081
  FOLDLINK_TLS_CERT: /run/secrets/tls.crt
  FOLDLINK_TLS_KEY: /run/secrets/tls.key
  FOLDLINK_TOKENS: /run/secrets/tokens
  FOLDLINK_ARTIFACTS: s3://foldlink/artifacts
  AWS_ENDPOINT: http://s3:8333
  AWS_ALLOW_HTTP: "true"
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?}

services:
  gateway:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: gateway}
    environment:
      <<: *environment
      FOLDLINK_POSTGRES_URL: postgresql://foldlink:${POSTGRES_PASSWORD:?}@postgres/foldlink
      FOLDLINK_TOKEN: ${GATEWAY_TOKEN:?}
      FOLDLINK_TLS_CA: /run/secrets/ca.crt
      FOLDLINK_MSA_ADDRESS: msa:50051
      FOLDLINK_INFERENCE_ADDRESS: inference:50051
      FOLDLINK_FOLDING_ADDRESS: folding:50051
      FOLDLINK_ASSEMBLY_ADDRESS: assembly:50051
    ports: ["50051:50051"]
    networks:
      default: {aliases: [gateway-pods]}
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_started}

  msa:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: msa}
    environment:
      <<: *environment
      FOLDLINK_DATABASES: /databases
    volumes: ["databases:/databases"]
    # MMseqs2 writes a script into its scratch folder and runs it. Docker's default is noexec.
    tmpfs: ["/tmp:exec"]

  weights:
    build: {context: .., dockerfile: deploy/Dockerfile, target: training}
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    tmpfs: [/tmp]
    volumes: ["weights:/weights"]

  inference:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: inference-cpu}
    environment:
      <<: *environment
      FOLDLINK_WEIGHTS: /weights/model
      FOLDLINK_DEVICE: cpu
    volumes: ["weights:/weights:ro"]
    depends_on:
      weights: {condition: service_completed_successfully}

  folding:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: folding}
    environment: *environment

  assembly:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: assembly}
    environment: *environment

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: foldlink
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, foldlink]
      interval: 5s
      start_period: 60s

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command:
      - server
      - -s3
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -s3.config=/run/secrets/s3.json
      - -volume.max=0
      - -master.volumeSizeLimitMB=1024
      - -master.telemetry=false
    secrets: [s3.json]
    volumes: ["s3:/data"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./monitoring/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:11.6.0
    restart: unless-stopped
    env_file: monitoring/grafana.env
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./monitoring/datasource.yaml:/etc/grafana/provisioning/datasources/datasource.yaml:ro
      - ./monitoring/provider.yaml:/etc/grafana/provisioning/dashboards/provider.yaml:ro
      - ./monitoring/dashboard/foldlink.json:/dashboards/foldlink.json:ro

secrets:
  ca.crt: {file: secrets/ca.crt}
  tls.crt: {file: secrets/tls.crt}
  tls.key: {file: secrets/tls.key}
  tokens: {file: secrets/tokens}
  s3.json: {file: secrets/s3.json}

volumes:
  databases:
  weights:
  postgres:
  s3:
  prometheus:
