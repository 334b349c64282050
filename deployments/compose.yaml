# A coordinator, two workers and Redis.
#
#   docker compose -f deployments/compose.yaml up -d --build
#   docker compose -f deployments/compose.yaml exec coordinator mars register --remote URL
#   docker compose -f deployments/compose.yaml exec coordinator mars dashboard
name: mars

x-mars: &mars
  image: mars:local
  init: true
  # Longer than worker.drain and the reports that follow it.
  stop_grace_period: 30s

services:
  # Makes the fleet's certificate and the workers' credentials, once.
  credentials:
    <<: *mars
    build: {context: .., dockerfile: deployments/Dockerfile}
    entrypoint: [sh, -c]
    command: ["test -f /run/mars/workers.creds || mars creds issue workers --out /run/mars/workers.creds"]
    volumes: ["state:/var/lib/mars", "credentials:/run/mars"]

  coordinator:
    <<: *mars
    restart: unless-stopped
    command: [serve, --concurrency=0, "--addr=0.0.0.0:9090", "--nats-listen=0.0.0.0:4222"]
    environment:
      MARS_REDIS_URL: redis://redis:6379/0
      MARS_EXECUTION_PROFILE: ${MARS_EXECUTION_PROFILE:-observer}
    ports: ["127.0.0.1:9090:9090"]
    networks: [fleet, metrics]
    volumes: ["state:/var/lib/mars"]
    healthcheck:
      test: [CMD-SHELL, "mars status | grep -q '^Serving'"]
      interval: 10s
    depends_on:
      credentials: {condition: service_completed_successfully}

  # Each worker has a home of its own, which holds only caches.
  worker:
    <<: *mars
    restart: unless-stopped
    command: [worker, "--nats-url=nats://coordinator:4222", --creds=/run/mars/workers.creds]
    environment:
      MARS_EXECUTION_PROFILE: ${MARS_EXECUTION_PROFILE:-observer}
      MARS_MODEL_ENDPOINT: ${MARS_MODEL_ENDPOINT:-}
      MARS_MODEL_NAME: ${MARS_MODEL_NAME:-}
      MARS_MODEL_API_KEY: ${MARS_MODEL_API_KEY:-}
    networks: [fleet]
    volumes: ["credentials:/run/mars:ro"]
    deploy: {replicas: 2}
    depends_on:
      coordinator: {condition: service_healthy}

  # Only the coordinator can reach it. It needs no volume: mars fills it again from SQLite.
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --save, ""]
    networks: [metrics]

networks:
  fleet: {}
  metrics: {internal: true}

volumes:
  state: {}
  credentials: {}
