# For teams that page through Prometheus and Alertmanager. docs/runbook.md has a section for each alert.
#
# kvv-probe has already weighed the evidence when an incident opens, so those alerts need no `for`.
# `last_over_time` carries them through a restart or a missed scrape, and lets go 5 minutes after a pod dies.
# Their labels leave out the pod, the signal and the cause: a label that changes would be a second page.
# Endpoints that fail together have the same `outage` label, by which alertmanager.yaml gives them one page.
groups:
  - name: kvv-probe-endpoints
    rules:
      - alert: KvvProbeRegression
        expr: max by (namespace, target) (last_over_time(kvv_probe_incidents_open{kind="regression"}[5m])) > 0
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.target }} has regressed
            {{- range $i, $s := printf "count by (signal) (kvv_probe_regressed{target=%q, namespace=%q, signal!='availability'} == 1)" $labels.target $labels.namespace | query | sortByLabel "signal" }}
            {{- if $i }},{{ else }} in{{ end }} {{ $s.Labels.signal }}{{ end }}.
            {{- range $i, $c := printf "count by (cause) (kvv_probe_probable_cause_info{target=%q, namespace=%q})" $labels.target $labels.namespace | query | sortByLabel "cause" }}
            {{- if $i }},{{ else }} Probable cause:{{ end }} {{ reReplaceAll "_" " " $c.Labels.cause }}{{ end }}
          description: For the rates and the evidence, run `kvv-probe report latest --endpoint '{{ $labels.target }}'`.
          runbook: docs/runbook.md#kvvproberegression

      - alert: KvvProbeUnavailable
        expr: |
          max by (namespace, target, outage) (last_over_time(kvv_probe_shared_outage_info{kind="unavailable"}[5m])) > 0
          or on (namespace, target)
          max by (namespace, target) (last_over_time(kvv_probe_incidents_open{kind="unavailable"}[5m])) > 0
        labels:
          severity: error
        annotations:
          summary: "{{ $labels.target }} does not answer, or cannot be judged"
          runbook: docs/runbook.md#kvvprobeunavailable

      - alert: KvvProbeAccount
        expr: |
          max by (namespace, target, outage) (last_over_time(kvv_probe_shared_outage_info{kind="account"}[5m])) > 0
          or on (namespace, target)
          max by (namespace, target) (last_over_time(kvv_probe_incidents_open{kind="account"}[5m])) > 0
        labels:
          severity: error
        annotations:
          summary: "{{ $labels.target }} refuses our key, or our balance is spent"
          runbook: docs/runbook.md#kvvprobeaccount

      - alert: KvvProbeShift
        expr: max by (namespace, target) (last_over_time(kvv_probe_incidents_open{kind="shift"}[5m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.target }} has changed in a way that needs no page; `kvv-probe status` says how"
          runbook: docs/runbook.md#kvvprobeshift

      - alert: KvvProbeNonconforming
        expr: max by (namespace, target) (last_over_time(kvv_probe_incidents_open{kind="nonconforming"}[5m])) > 0
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.target }} has never passed some probes of its profile"
          runbook: docs/runbook.md#kvvprobenonconforming

  - name: kvv-probe-itself
    rules:
      # Turns that are given up for the budget's sake are not silence.
      - alert: KvvProbeSilent
        expr: |
          count by (namespace, target) (
            time() - kvv_probe_last_probe_timestamp_seconds
              > ignoring (target) group_left () (600 + 5 * kvv_probe_interval_seconds)
            unless increase(kvv_probe_turns_over_budget_total[1h]) > 0
            unless kvv_probe_budget_exhausted == 1
          )
        for: 5m
        labels:
          severity: error
        annotations:
          summary: "kvv-probe is up, but has stopped probing {{ $labels.target }}"
          runbook: docs/runbook.md#kvvprobesilent

      - alert: KvvProbeAbsent
        expr: absent(kvv_probe_build_info)
        for: 10m
        labels:
          severity: error
        annotations:
          summary: No kvv-probe is being scraped, so no endpoint is watched
          runbook: docs/runbook.md#kvvprobeabsent

      - alert: KvvProbeBudgetSpent
        expr: max by (namespace, target) (kvv_probe_budget_exhausted) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Today's budget for {{ $labels.target }} is spent, so it is not watched until 00:00 UTC"
          runbook: docs/runbook.md#kvvprobebudgetspent

      - alert: KvvProbeDeliveryFailing
        expr: |
          count by (namespace, receiver) (
            kvv_probe_notifications_pending > 0
            or increase(kvv_probe_deliveries_total{outcome="refused"}[1h]) > 0
          )
        for: 5m
        labels:
          severity: error
        annotations:
          summary: "kvv-probe cannot notify {{ $labels.receiver }}"
          runbook: docs/runbook.md#kvvprobedeliveryfailing

      - alert: KvvProbeConfigFailing
        expr: min by (namespace, job) (kvv_probe_config_ok) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: kvv-probe cannot load its config, and runs on the last good one, if any
          runbook: docs/runbook.md#kvvprobeconfigfailing

      - alert: KvvProbeStoreFailing
        expr: min by (namespace, job) (kvv_probe_store_ok) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: kvv-probe cannot write its database, so a restart would lose baselines and queued pages
          runbook: docs/runbook.md#kvvprobestorefailing
