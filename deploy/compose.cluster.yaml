# Two bots, PostgreSQL, NATS and a worker for each GPU. See docs/deploy.md.
name: catchline-cluster

x-service: &service
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  logging: { driver: local }

x-bot: &bot
  <<: *service
  build: { context: .., dockerfile: deploy/Dockerfile, target: chat }
  init: true
  env_file: .env
  environment:
    CATCHLINE_API_TOKEN: ${CATCHLINE_API_TOKEN:?set it in deploy/.env, to the output of openssl rand -hex 32}
    CATCHLINE_DATABASE_URL: postgresql://catchline:${POSTGRES_PASSWORD:?}@postgres/catchline
    CATCHLINE_NATS_URL: nats://catchline:${NATS_PASSWORD:?}@nats:4222
  networks: [outside, database, queue]
  depends_on:
    postgres: { condition: service_healthy }
    nats: { condition: service_healthy }

# A worker decodes strangers' pictures, so it gets no platform token and no route to the database.
x-worker: &worker
  <<: *service
  build: { context: .., dockerfile: deploy/Dockerfile, target: cuda }
  init: true
  command: [worker, --host, 0.0.0.0, --port, "8420"]
  environment:
    CATCHLINE_NATS_URL: nats://catchline:${NATS_PASSWORD:?}@nats:4222
    CATCHLINE_DEVICE: cuda
    CATCHLINE_MODEL: ${CATCHLINE_MODEL:-}
    CATCHLINE_IDEAS: ${CATCHLINE_IDEAS:-}
    CATCHLINE_LLM_URL: ${CATCHLINE_LLM_URL:-}
    CATCHLINE_LLM_KEY: ${CATCHLINE_LLM_KEY:-}
    CATCHLINE_JOB_TIMEOUT_S: ${CATCHLINE_JOB_TIMEOUT_S:-}
    CATCHLINE_DEBUG: ${CATCHLINE_DEBUG:-}
    HF_TOKEN: ${HF_TOKEN:-}
  volumes: [models:/cache]
  networks: [downloads, queue]
  depends_on:
    nats: { condition: service_healthy }

services:
  bot-1:
    <<: *bot
    ports: [127.0.0.1:8420:8420, 127.0.0.1:8430:8430]

  bot-2:
    <<: *bot
    ports: [127.0.0.1:8421:8420, 127.0.0.1:8431:8430]

  worker-1:
    <<: *worker
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, device_ids: ["0"], capabilities: [gpu] }]

  worker-2:
    <<: *worker
    profiles: [two-gpus]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, device_ids: ["1"], capabilities: [gpu] }]

  postgres:
    <<: *service
    image: postgres:17-alpine
    user: postgres
    environment:
      POSTGRES_USER: catchline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env, to the output of openssl rand -hex 32}
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    shm_size: 256m
    volumes: [database:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      # Over TCP, since the server that creates the database listens on a socket file only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, catchline]
      interval: 5s
      start_period: 60s

  nats:
    <<: *service
    image: nats:2.11-alpine
    user: nobody
    command: [nats-server, --config, /etc/nats/catchline.conf]
    environment:
      # Without the inner quotes, NATS would read a password that starts with a digit as a number.
      NATS_PASSWORD: '"${NATS_PASSWORD:?set it in deploy/.env, to the output of openssl rand -hex 32}"'
    volumes: [./nats.conf:/etc/nats/catchline.conf:ro]
    networks: [queue]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 5s

networks:
  outside:
  downloads:
  database: { internal: true }
  queue: { internal: true }

volumes:
  database:
  models:
