# Runs the server and Prometheus. Put a token file named `tokens` beside this file, and make it
# readable by user id 7400. Then run the first command, or the second to use GPUs:
#   docker compose up --detach
#   docker compose --file compose.yaml --file compose.gpu.yaml up --detach
services:
  spindrift:
    image: spindrift
    build:
      context: ../../dist
      dockerfile: ../deploy/container/Containerfile
    command: [--tokens, /run/secrets/tokens]
    secrets: [tokens]
    ports: ["7400:7400", "7401:7401"]
    volumes: ["state:/var/lib/spindrift"]
    restart: unless-stopped
    stop_grace_period: 2m
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  prometheus:
    image: prom/prometheus:v2.42.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["../monitoring:/etc/prometheus:ro", "metrics:/prometheus"]
    restart: unless-stopped

secrets:
  tokens: {file: tokens}

volumes:
  state:
  metrics:
