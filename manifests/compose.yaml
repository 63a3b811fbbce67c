# Pinard's server with its NATS, and a host for the agents. Its variables go in .env beside it.
# See docs/deploy.md.
name: pinard

x-common: &common
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  logging: {driver: local}

services:
  server:
    <<: *common
    build: {context: .., dockerfile: manifests/Dockerfile, target: server}
    # The first start writes these settings to vignes.yaml. Later ones leave that file alone.
    command:
      - /opt/pinard/bin/python
      - -Pm
      - pinard_core.cli.operate.container
      - server
      - listen=server:7443
      - dashboard.bind=0.0.0.0
      - dashboard.port=7470
      - dashboard.url=http://127.0.0.1:7470
    # A variable with no value is passed on only if it is set.
    environment:
      PINARD_VIGNOBLE: /home/pinard/vignoble-pinard
      PINARD_REPOSITORY: ${PINARD_REPOSITORY:?put the HTTPS address of your repository in manifests/.env}
      PINARD_GITHUB_TOKEN:
      PINARD_GITLAB_TOKEN:
      PINARD_GITEA_TOKEN:
    ports: ["127.0.0.1:7470:7470"]
    volumes: ["server:/home/pinard", "invitation:/invitation"]
    healthcheck:
      test: [CMD, pinard, daemon, status]
      start_period: 10m

  host:
    <<: *common
    build:
      context: ..
      dockerfile: manifests/Dockerfile
      target: host
      args:
        AGENTS:
    command: [/opt/pinard/bin/python, -Pm, pinard_core.cli.operate.container, host, "--slots=${SLOTS:-4}"]
    # Never add a token of the server's here.
    environment:
      PINARD_REPOSITORY: ${PINARD_REPOSITORY}
      HOST_GIT_TOKEN: ${HOST_GIT_TOKEN:?put a token with which agents' work is pushed in manifests/.env}
      ANTHROPIC_API_KEY:
      CLAUDE_CODE_OAUTH_TOKEN:
      OPENAI_API_KEY:
      GEMINI_API_KEY:
    volumes: ["host:/home/pinard", "invitation:/invitation:ro"]
    pids_limit: 8192
    depends_on: [server]

volumes:
  server:
  host:
  invitation:
