# From the repository's root:
#   docker build -f infra/Dockerfile -t stormscale:cpu .
#   docker build -f infra/Dockerfile -t stormscale:gpu --build-arg TORCH_INDEX=https://pypi.org/simple .
# PyPI's torch brings its own CUDA libraries, so one base image serves both. It is built for CUDA 13, which
# needs an NVIDIA driver of 580 or newer, and a T4 or a newer GPU.
FROM python:3.14-slim-trixie

# KubeRay's probes call wget, and the cluster launcher calls ssh, rsync and ps.
RUN apt-get update \
    && apt-get install -y --no-install-recommends openssh-client procps rsync wget \
    && rm -rf /var/lib/apt/lists/*

ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
WORKDIR /opt/stormscale
COPY constraints.txt ./
RUN pip install --no-cache-dir --constraint constraints.txt --index-url "$TORCH_INDEX" --no-deps torch
COPY pyproject.toml README.md LICENSE ./
COPY stormscale stormscale
COPY pipelines pipelines
RUN pip install --no-cache-dir --constraint constraints.txt . boto3 && rm -r stormscale

RUN useradd --create-home --uid 1000 stormscale
USER 1000
WORKDIR /home/stormscale
# The cluster launcher mounts the token in the HOME that the image names, and else in /root.
ENV HOME=/home/stormscale RAY_USAGE_STATS_ENABLED=0 NVIDIA_DRIVER_CAPABILITIES=compute,utility
CMD ["stormscale", "run", "/opt/stormscale/pipelines/nightly.toml", "--json"]
