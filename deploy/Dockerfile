# Build from the project's root:  docker build -f deploy/Dockerfile --target TARGET -t foldlink-TARGET:0.1.0 .
# TARGET is gateway, msa, inference, inference-cpu, folding, assembly or training.
#   --build-arg PYROSETTA=PATH      adds your own PyRosetta wheel, from the build context, to folding or assembly
#   --build-arg TRAIN_ON_GPU=1      gives the training image TensorFlow's CUDA build
#   --build-arg LEVELS=x86-64-v3    compiles for these levels of processor alone, which is quicker

FROM python:3.11-slim-bookworm AS builder
ENV UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_PYTHON=/opt/foldlink/bin/python
RUN pip install --no-cache-dir uv==0.14.0 && python -m venv --without-pip /opt/foldlink
WORKDIR /source
COPY pyproject.toml requirements.txt deploy/cuda-constraints.txt ./
RUN uv pip install --constraint requirements.txt --group common

FROM builder AS wheel
COPY . .
RUN uv build --wheel --out-dir /wheel && cp deploy/finish-image.sh /wheel

FROM builder AS gateway-packages
RUN uv pip install --constraint requirements.txt --group gateway
COPY --from=wheel /wheel /wheel
RUN /wheel/finish-image.sh

FROM builder AS msa-packages
RUN uv pip install --constraint requirements.txt --group msa
COPY --from=wheel /wheel /wheel
ARG LEVELS=
RUN /wheel/finish-image.sh msa $LEVELS

FROM builder AS inference-cpu-packages
RUN uv pip install --constraint requirements.txt --group inference-cpu
COPY --from=wheel /wheel /wheel
ARG LEVELS=
RUN /wheel/finish-image.sh inference $LEVELS

FROM builder AS inference-packages
RUN uv pip install --constraint cuda-constraints.txt --group inference
COPY --from=wheel /wheel /wheel
ARG LEVELS=
RUN /wheel/finish-image.sh inference $LEVELS

FROM builder AS folding-packages
RUN uv pip install --constraint requirements.txt --group folding
ARG PYROSETTA=
RUN --mount=target=/context [ -z "$PYROSETTA" ] || uv pip install --constraint requirements.txt "/context/$PYROSETTA"
COPY --from=wheel /wheel /wheel
ARG LEVELS=
RUN /wheel/finish-image.sh folding $LEVELS

FROM builder AS assembly-packages
RUN uv pip install --constraint requirements.txt --group assembly
ARG PYROSETTA=
RUN --mount=target=/context [ -z "$PYROSETTA" ] || uv pip install --constraint requirements.txt "/context/$PYROSETTA"
COPY --from=wheel /wheel /wheel
ARG LEVELS=
RUN /wheel/finish-image.sh assembly $LEVELS

FROM builder AS training-packages
RUN uv pip install --constraint requirements.txt --group training
ARG TRAIN_ON_GPU=
RUN [ -z "$TRAIN_ON_GPU" ] || { \
    version=$(sed -n 's/^tensorflow-cpu==\([^ ]*\).*/\1/p' requirements.txt) && \
    uv pip uninstall tensorflow-cpu && \
    uv pip install --constraint requirements.txt "tensorflow[and-cuda]==$version"; }
COPY --from=wheel /wheel /wheel
RUN /wheel/finish-image.sh

FROM python:3.11-slim-bookworm AS runtime
# Everything that writes a cache does so under /tmp, so the root file system can be read-only.
ENV PATH=/opt/foldlink/bin:$PATH \
    HOME=/tmp \
    FOLDLINK_HOME=/tmp/foldlink \
    NUMBA_CACHE_DIR=/tmp/numba \
    MPLCONFIGDIR=/tmp/matplotlib \
    XDG_CACHE_HOME=/tmp/cache \
    ORT_DISABLE_TELEMETRY=1
RUN useradd --uid 10001 --no-create-home --home-dir /tmp foldlink && \
    install -d -o foldlink -g foldlink /weights /databases
WORKDIR /tmp
USER 10001:10001
ENTRYPOINT ["foldlink"]

FROM runtime AS gateway
COPY --from=gateway-packages /opt/foldlink /opt/foldlink
CMD ["serve", "gateway"]

FROM runtime AS tier
ENV FOLDLINK_KERNELS=/opt/foldlink/kernels

FROM tier AS msa
USER root
# HH-suite has each of its programs for six processors, and a search needs two of the programs.
RUN apt-get update && apt-get install -y --no-install-recommends hhsuite mmseqs2 && rm -rf /var/lib/apt/lists/* && \
    find /usr/libexec/hhsuite -type f ! -name 'hhblits-*' ! -name 'cstranslate*' ! -name simd-dispatch -delete
USER 10001:10001
COPY --from=msa-packages /opt/foldlink /opt/foldlink
CMD ["serve", "msa"]

FROM tier AS inference-cpu
COPY --from=inference-cpu-packages /opt/foldlink /opt/foldlink
CMD ["serve", "inference"]

FROM tier AS inference
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=inference-packages /opt/foldlink /opt/foldlink
CMD ["serve", "inference"]

FROM tier AS folding
COPY --from=folding-packages /opt/foldlink /opt/foldlink
CMD ["serve", "folding"]

FROM tier AS assembly
COPY --from=assembly-packages /opt/foldlink /opt/foldlink
CMD ["serve", "assembly"]

FROM runtime AS training
COPY --from=training-packages /opt/foldlink /opt/foldlink
CMD ["weights", "-o", "/weights/model"]
