port: 3100
defaults:
  runtime: process
  agent: codex
  notifiers: [desktop]
projects:
  api:
    repo: acme/api
    path: api
    defaultBranch: main
    sessionPrefix: be
    runtime: docker
    env:
      DATABASE_PASSWORD: hush-one
    symlinks: [.venv]
    postCreate:
      - "make setup"
    agentConfig:
      permissions: permissionless
      model: gpt-5
    agentRules: |
      Keep commits small.
      Say "café" with its accent.
    reactions:
      ci-failed:
        retries: 4
        escalateAfter: 3
      approved-and-green:
        auto: true
        action: auto-merge
  shop.web:
    repo: acme/tools/shop
    path: ~/shop
    scm:
      plugin: gitlab
      host: gitlab.example.com
    tracker:
      plugin: linear
      teamId: 2b1c7a52-0d4e-4c57-9a0f-3f6f0f1b7c11
notifiers:
  team:
    plugin: slack
    webhookUrl: https://chat.example.invalid/hush-two
    channel: "#agents"
  discord:
    plugin: discord
    webhookUrl: ${ALERTS_WEBHOOK}
  composio:
    plugin: composio
    composioApiKey: hush-three
notificationRouting:
  urgent: [desktop, team, discord, composio]
  action: [team]
reactions:
  changes-requested:
    auto: false
    escalateAfter: 45m
    priority: urgent
  ci-failed:
    message: Mend the build.
  agent-stuck:
    threshold: 2h
  all-complete:
    includeSummary: true
