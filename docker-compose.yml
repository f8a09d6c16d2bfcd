# The whole stack on one machine: `deploy/new-tokens && docker compose up --build`. See docs/deployment.md.
# Only `serve` asks who is calling, so ports are published on loopback only.
name: spiralwatch

x-spiralwatch: &spiralwatch
  build:
    context: .
    dockerfile: deploy/Dockerfile
  depends_on:
    worker:
      condition: service_healthy
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  # Long enough to write state and commit.
  stop_grace_period: 30s
  restart: unless-stopped

x-probe: &probe
  interval: 10s
  timeout: 10s
  start_period: 60s

services:
  kafka:
    image: apache/kafka:4.1.0
    ports:
      - "127.0.0.1:9092:9092"
    # Setting any property drops the image's defaults, so this is the whole set.
    environment:
      CLUSTER_ID: c3BpcmFsd2F0Y2gtZGVtbw
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      retries: 12
    restart: unless-stopped

  worker:
    <<: *spiralwatch
    command: [worker]
    environment:
      SPIRALWATCH_BROKER: kafka:19092
      SPIRALWATCH_COST_LABELS: team
    deploy:
      replicas: 2
    depends_on:
      kafka:
        condition: service_healthy
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz')"]

  serve:
    <<: *spiralwatch
    command: [serve]
    env_file: deploy/secrets/tokens.env
    environment:
      SPIRALWATCH_BROKER: kafka:19092
      SPIRALWATCH_COST_LABELS: team
      SPIRALWATCH_DB: /var/lib/spiralwatch/serve.db
      SPIRALWATCH_HOST: 0.0.0.0
      SPIRALWATCH_HTTP_PORT: "8700"
      TMPDIR: /var/tmp
    ports:
      - "127.0.0.1:8700:8700"
    volumes:
      # It outlives restarts and the topics' retention. A second server needs a volume of its own.
      - history:/var/lib/spiralwatch
      # Large uploads are kept here. In /tmp they would be in memory.
      - serve:/var/tmp
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8700/readyz')"]

  # The image's own health check suits this one.
  notify:
    <<: *spiralwatch
    command: [notify]
    environment:
      SPIRALWATCH_BROKER: kafka:19092
      SPIRALWATCH_ALERTMANAGER: http://alertmanager:9093
      SPIRALWATCH_CONSOLE_URL: http://127.0.0.1:8700

  # Each run ends by itself, and the restart policy starts a new fleet.
  demo:
    <<: *spiralwatch
    profiles: [demo]
    command: [demo, --sessions=24, --seconds=15]
    environment:
      SPIRALWATCH_BROKER: kafka:19092
    healthcheck:
      disable: true

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.external-url=http://127.0.0.1:9090
    ports:
      - "127.0.0.1:9090:9090"
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *probe
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.external-url=http://127.0.0.1:9093
      - --cluster.listen-address=
    ports:
      - "127.0.0.1:9093:9093"
    volumes:
      - ./deploy/alertmanager:/etc/alertmanager:ro
      - ./deploy/secrets/alertmanager:/run/secrets:ro
      - alertmanager:/alertmanager
    healthcheck:
      <<: *probe
      test: [CMD, wget, -qO-, "http://127.0.0.1:9093/-/ready"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    # Anyone may look, and there is no account to guess the password of.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
    ports:
      - "127.0.0.1:3000:3000"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      <<: *probe
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]
    restart: unless-stopped

volumes:
  kafka:
  history:
  serve:
  prometheus:
  alertmanager:
  grafana:
