# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# With "weft web" running:  prometheus --config.file examples/monitoring/prometheus.yml
global:
  scrape_interval: 5s
  evaluation_interval: 5s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: weft
    # If Prometheus runs as another user than the lab does, put WEFT_TOKEN's value in a file:
    # authorization: {credentials_file: /etc/prometheus/weft-token}
    static_configs:
      - targets: ["127.0.0.1:8471"]
