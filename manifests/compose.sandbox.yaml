# Lets Pinard's sandbox run in the host's container, by lifting the Docker filters that forbid its namespaces.
# See docs/deploy.md#confinement.
services:
  host:
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
