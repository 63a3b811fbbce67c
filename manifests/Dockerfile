# The images of compose.yaml. The build's context is the top of the clone. See docs/deploy.md.
FROM node:22-trixie-slim AS base

RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git git-lfs python3-venv tini tmux \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml requirements.lock README.md /src/
COPY core /src/core
COPY bot /src/bot
COPY notifiers /src/notifiers
COPY manifests/slack-app.yaml /src/manifests/
# Only the command goes on the PATH, so that an agent's `python3` and `pip` are not Pinard's.
RUN python3 -m venv /opt/pinard \
    && /opt/pinard/bin/pip install --no-cache-dir --constraint /src/requirements.lock "/src[dashboard]" \
    && ln -s /opt/pinard/bin/pinard /usr/local/bin/pinard

# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 10001 --create-home --shell /bin/bash pinard \
    && install -d -o pinard -g pinard -m 700 /invitation
ENV LANG=C.UTF-8
WORKDIR /home/pinard
# tini passes SIGTERM on, and reaps the processes that agents leave behind.
ENTRYPOINT ["tini", "--"]


# It has no agent, so that none runs beside the tokens for chat and the forge.
FROM base AS server

# Pinard runs it itself, so that it makes the keys, backs up the store, and can cut off a host.
COPY --from=nats:2.15-alpine /usr/local/bin/nats-server /usr/local/bin/
USER pinard


# Add what your projects need to build here.
FROM base AS host

RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap build-essential curl procps python3-dev \
    && rm -rf /var/lib/apt/lists/*
ARG AGENTS=@agentclientprotocol/claude-agent-acp
RUN npm install --global $AGENTS && npm cache clean --force
USER pinard
