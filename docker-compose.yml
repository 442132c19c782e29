# Every role in a container of its own. `assay setup` writes the .env that this reads; docs/deploy.md has the rest.
name: assay

x-role: &role
  image: ${ASSAY_IMAGE:-assay:local}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  stop_grace_period: 35s
  depends_on: [nats]
  # A variable that this file names comes from .env alone, and any other from assay.env alone. Every role sees that, so keep secrets out.
  env_file: [{path: "${ASSAY_SETTINGS_FILE:-assay.env}", required: false}]

x-queue: &queue
  ASSAY_NATS_URL: nats://nats:4222
  ASSAY_NATS_USER: assay
  ASSAY_NATS_PASSWORD: ${ASSAY_NATS_PASSWORD:?run assay setup, or put a password into .env}
  ASSAY_METRICS_LISTEN: ":9090"

x-github: &github
  ASSAY_GITHUB_API_URL: ${ASSAY_GITHUB_API_URL:-}
  ASSAY_GITHUB_APP_ID: ${ASSAY_GITHUB_APP_ID:-}
  ASSAY_GITHUB_APP_KEY: ${ASSAY_GITHUB_APP_KEY:-}
  GITHUB_TOKEN: ${GITHUB_TOKEN:-}
  ASSAY_PUBLIC_URL: ${ASSAY_PUBLIC_URL:-}
  ASSAY_ROLLOUT_ALLOW: ${ASSAY_ROLLOUT_ALLOW:-}

x-index: &index
  ASSAY_QDRANT_URL: http://qdrant:6334
  ASSAY_QDRANT_API_KEY: ${ASSAY_QDRANT_API_KEY:?run assay setup, or put a key into .env}
  ASSAY_EMBEDDING_API_KEY: ${ASSAY_EMBEDDING_API_KEY:-}

x-model: &model
  GEMINI_API_KEY: ${GEMINI_API_KEY:-}
  ASSAY_LLM_PROVIDER: ${ASSAY_LLM_PROVIDER:-}
  ASSAY_LLM_BASE_URL: ${ASSAY_LLM_BASE_URL:-}
  ASSAY_LLM_MODEL: ${ASSAY_LLM_MODEL:-}
  ASSAY_LLM_API_KEY: ${ASSAY_LLM_API_KEY:-}
  ASSAY_LLM_FALLBACK_API_KEY: ${ASSAY_LLM_FALLBACK_API_KEY:-}
  ASSAY_LLM_LOCAL_API_KEY: ${ASSAY_LLM_LOCAL_API_KEY:-}

services:
  nats:
    image: ${NATS_IMAGE:-nats:2.15.3}
    restart: unless-stopped
    command: [--config, /etc/assay-nats.conf]
    configs: [{source: nats, target: /etc/assay-nats.conf}]
    environment:
      # The quotes make the server read any password as text.
      PASSWORD: '"${ASSAY_NATS_PASSWORD}"'
    volumes: ["nats:/data"]

  qdrant:
    image: ${QDRANT_IMAGE:-qdrant/qdrant:v1.17.1}
    restart: unless-stopped
    environment:
      QDRANT__SERVICE__API_KEY: ${ASSAY_QDRANT_API_KEY}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: ["qdrant:/qdrant/storage"]

  ingress:
    <<: *role
    build: .
    command: [serve, ingress]
    ports: ["${WEBHOOK_PORT:-127.0.0.1:8080}:8080"]
    environment:
      <<: *queue
      GITHUB_WEBHOOK_SECRET: ${GITHUB_WEBHOOK_SECRET:?run assay setup}
      ASSAY_GITHUB_WEBHOOK_SECRET_PREVIOUS: ${ASSAY_GITHUB_WEBHOOK_SECRET_PREVIOUS:-}

  dispatcher:
    <<: *role
    command: [serve, dispatcher]
    environment:
      <<: [*queue, *github]
      ASSAY_GITHUB_HOOK: ${ASSAY_GITHUB_HOOK:-}

  indexer:
    <<: *role
    command: [serve, indexer]
    environment:
      <<: [*queue, *github, *index]

  reviewer:
    <<: *role
    command: [serve, reviewer]
    environment:
      <<: [*queue, *github, *index, *model]

  responder:
    <<: *role
    command: [serve, responder]
    environment:
      <<: [*queue, *github, *index, *model]
      TAVILY_API_KEY: ${TAVILY_API_KEY:-}

  sandbox:
    <<: *role
    command: [serve, sandbox]
    # Whoever has the engine's socket is root on its host anyway. The sandboxes themselves never get it.
    user: "0:0"
    volumes: ["${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock"]
    environment:
      <<: [*queue, *github]
      ASSAY_SANDBOX_CREDENTIALS: ${ASSAY_SANDBOX_CREDENTIALS:-}

  reporter:
    <<: *role
    command: [serve, reporter]
    environment:
      <<: [*queue, *github]

  portal:
    <<: *role
    command: [serve, portal]
    ports: ["${PORTAL_PORT:-127.0.0.1:8081}:8080"]
    environment:
      <<: [*queue, *github, *index, *model]
      ASSAY_PUBLIC_URL: ${ASSAY_PUBLIC_URL:-http://localhost:8081}
      ASSAY_GITHUB_CLIENT_ID: ${ASSAY_GITHUB_CLIENT_ID:-}
      ASSAY_GITHUB_CLIENT_SECRET: ${ASSAY_GITHUB_CLIENT_SECRET:-}

configs:
  nats:
    content: |
      jetstream { store_dir: /data, sync_interval: always }
      authorization { user: assay, password: $$PASSWORD }

volumes:
  nats:
  qdrant:
