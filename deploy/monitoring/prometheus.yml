global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # For a server with TLS, add "scheme: https" and a tls_config.
  - job_name: spindrift
    static_configs:
      - targets: ["spindrift:7401"]
