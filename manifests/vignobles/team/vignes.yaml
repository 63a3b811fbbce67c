# Two projects, three people and one Slack channel. docs/configuration.md describes every key.

agent: claude-code
max_workers: 4

# For every project. A project's own lists and rules are added to these.
deny: ["git push *"]
# The hosts that set-up needs, which `pinard init` finds, and a database for the tests.
network: [mirror.example.com, localhost:5432]
agent_rules_file: rules.md

vignes:
  api:
    path: ~/src/api
    post_create: [uv sync --locked]
    tests: uv run --no-sync pytest -q
    agent_rules: Never edit a migration that is already on the default branch.
  web:
    path: ~/src/web
    default_branch: develop
    tests: {command: npm test, timeout_seconds: 600}
    post_create: [npm ci]
    pass_env: [NPM_TOKEN]
    allow: ["npm run lint"]
    permissions: ask

people:
  lead: {role: approver, slack: U012AB3CD}
  developer: {role: operator, slack: U045EF6GH}
  product: {role: viewer, slack: U078IJ9KL}

chat:
  slack: {channel: C012AB3CD}
