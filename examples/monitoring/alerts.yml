# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Alerts for a lab's metrics. Their windows are short, since a lab is; lengthen them for a cluster.
groups:
  - name: weft
    rules:
      - alert: HighBitErrorRate
        # InfiniBand allows a link one wrong bit in 10^12.
        expr: >
          increase(weft_port_symbol_errors_total[1m])
          > 8e-12 * increase(weft_port_receive_bytes_total[1m])
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }}:{{ $labels.port }} receives damaged symbols"
      - alert: LinkNotActive
        expr: weft_port_state != 4
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: "The link at {{ $labels.node }}:{{ $labels.port }} is not Active"
      - alert: LinkFlapping
        expr: increase(weft_port_link_downs_total[2m]) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "The link at {{ $labels.node }}:{{ $labels.port }} keeps going down"
      - alert: LinkDegraded
        expr: 0 < weft_port_rate_bytes_per_second < weft_port_supported_rate_bytes_per_second
        labels: {severity: warning}
        annotations:
          summary: "The link at {{ $labels.node }}:{{ $labels.port }} is slower than it could be"
      - alert: PortCongested
        expr: rate(weft_port_transmit_wait_seconds_total[1m]) > 0.85
        for: 30s
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.node }}:{{ $labels.port }} mostly waits for credit"
      - alert: PortDiscarding
        expr: increase(weft_port_transmit_discards_total[1m]) > 100
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }}:{{ $labels.port }} discards packets"
      - alert: NoSubnetManager
        expr: weft_subnet_managers == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: The fabric has no subnet manager
