# Prometheus rules, which Grafana lists under Alerting. They watch runs, not releases: an old release is
# normal in winter. The metrics come from `stormscale run --pushgateway URL`.
groups:
  - name: stormscale
    rules:
      - alert: StormscaleHasNotSucceededLately
        expr: >-
          time() - stormscale_last_success_timestamp_seconds > 50 * 3600
          or absent(stormscale_last_success_timestamp_seconds)
        for: 30m
        labels: { severity: critical }
        annotations: { summary: No stormscale run has succeeded for two nights. }
      - alert: StormscaleRejectedItsCandidate
        expr: stormscale_last_run_rejected == 1
        labels: { severity: warning }
        annotations: { summary: The new surrogate was rejected. `stormscale releases` gives the reason. }
      - alert: StormscaleSetStormsAside
        expr: stormscale_storms_set_aside > 0
        labels: { severity: warning }
        annotations: { summary: A storm has a bad file. The run's record names it. }
