# Images under the names that the manifests pull, made from the programs that the other tests use.

FROM python:3.11-slim-bookworm AS postgres
RUN useradd --uid 999 --user-group postgres && apt-get update && \
    apt-get install -y --no-install-recommends postgresql && ln -s /usr/lib/postgresql/*/bin/* /usr/local/bin
RUN install -d -o postgres /var/lib/postgresql/data
ENV PGDATA=/var/lib/postgresql/data
COPY start-postgres.sh /
USER 999
ENTRYPOINT ["bash", "/start-postgres.sh"]

FROM python:3.11-slim-bookworm AS s3
COPY weed /usr/bin/
ENTRYPOINT ["weed"]

FROM python:3.11-slim-bookworm AS prometheus
COPY prometheus /usr/bin/
RUN install -d -o nobody /prometheus
USER 65534
ENTRYPOINT ["prometheus"]
CMD ["--config.file=/etc/prometheus/prometheus.yml", "--storage.tsdb.path=/prometheus"]
