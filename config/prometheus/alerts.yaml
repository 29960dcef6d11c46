# Needs rules.yaml. The thresholds are starting points: set them to what you can bear.
groups:
  - name: guard-alerts
    rules:
      - alert: GuardDown
        expr: up{job="guard"} == 0 or absent(up{job="guard"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The guard is down
          runbook_url: docs/monitoring.md#guarddown
          description: Prometheus cannot read the admin port {{ $labels.instance }}. Read the guard's output.

      # Long enough to let someone turn it off on purpose, and back on.
      - alert: GuardSwitchedOff
        expr: max by (instance, profile) (guard_policy_info{mode="off"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The guard has been left off
          runbook_url: docs/monitoring.md#guardswitchedoff
          description: >-
            {{ $labels.profile }} on {{ $labels.instance }} passes every request unchecked. Set mode to enforce or shadow.

      - alert: GuardSettingsNotReloaded
        expr: increase(guard_faults_total{kind="settings_reload"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: A change to the settings was refused
          runbook_url: docs/monitoring.md#guardsettingsnotreloaded
          description: >-
            {{ $labels.instance }} kept its earlier settings. Its output gives the cause: mend the file before a restart.

      # The first test keeps these two firing after the baseline has absorbed a lasting fault.
      - alert: GuardStoppedRecognisingTraffic
        expr: |
          profile:guard_unrecognised:ratio15m > 0.9
          or profile:guard_unrecognised:ratio15m > profile:guard_unrecognised:baseline + 0.25
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The guard has stopped recognising traffic
          runbook_url: docs/monitoring.md#guardstoppedrecognisingtraffic
          description: >-
            It finds no passages in {{ $value | humanizePercentage }} of the requests to {{ $labels.profile }},
            and so cannot check them. The app's prompt may have changed: run `guard explain` on a request.

      - alert: GuardAbstentionsJumped
        expr: |
          profile:guard_abstentions:ratio15m > 0.9
          or profile:guard_abstentions:ratio15m > profile:guard_abstentions:baseline + 0.25
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Abstentions have jumped
          runbook_url: docs/monitoring.md#guardabstentionsjumped
          description: >-
            {{ $labels.profile }} abstains on {{ $value | humanizePercentage }} of questions. If the reason is
            no_context or low_relevance, check the index. If it is about quotes, check the model.

      - alert: GuardScoresDrifted
        expr: profile:guard_gate_score:drift1h > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Gate scores have drifted
          runbook_url: docs/monitoring.md#guardscoresdrifted
          description: >-
            The last hour's scores for {{ $labels.profile }} are unlike those of the day before. Look for a change
            in the documents, retriever or questions, or for load that leaves scores as lower bounds.

      - alert: GuardErrorsHigh
        expr: profile:guard_errors:ratio15m > 0.05
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Many requests end in an error
          runbook_url: docs/monitoring.md#guarderrorshigh
          description: >-
            {{ $value | humanizePercentage }} of the requests to {{ $labels.profile }} fail.
            The dashboard's "Errors" panel gives the reason.

      - alert: GuardChecksFailing
        expr: increase(guard_faults_total{kind=~".+_failed"}[10m]) > 2
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A check keeps breaking
          runbook_url: docs/monitoring.md#guardchecksfailing
          description: >-
            {{ $labels.kind }} on {{ $labels.instance }}. Where the check fails open or only monitors, answers
            are leaving unchecked. The guard's output gives the cause.

      - alert: GuardLogDropping
        expr: increase(guard_faults_total{kind="log_dropped"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Decisions are missing from the log
          runbook_url: docs/monitoring.md#guardlogdropping
          description: "{{ $labels.instance }} could not write them. Check the database at store.url, and its disk."

      - alert: GuardRatesUnreadable
        expr: guard_rates_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The rates cannot be read from the log
          runbook_url: docs/monitoring.md#guardratesunreadable
          description: Their panels and alerts are blank on {{ $labels.instance }}. Check the database at store.url.

      - alert: GuardWorkersRestarting
        expr: increase(guard_faults_total{kind="worker_restart"}[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: Workers keep dying
          runbook_url: docs/monitoring.md#guardworkersrestarting
          description: Check the memory of {{ $labels.instance }}. Each worker loads its own models.

      - alert: GuardAddedLatencyHigh
        expr: |
          histogram_quantile(0.95, sum by (instance, le) (rate(guard_added_latency_seconds_bucket[15m]))) > 2.5
          and sum by (instance) (increase(guard_added_latency_seconds_count[15m])) >= 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The guard is slowing replies
          runbook_url: docs/monitoring.md#guardaddedlatencyhigh
          description: >-
            {{ $labels.instance }} adds {{ $value | humanizeDuration }} at the 95th percentile.
            The dashboard's "Time in each check" panel shows where.

      # These two use the interval's low end, so that a few unlucky labels wake nobody.
      - alert: GuardHallucinationRateHigh
        expr: profile:guard_hallucination:low > 0.05
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The hallucination rate is high
          runbook_url: docs/monitoring.md#guardhallucinationratehigh
          description: >-
            At least {{ $value | humanizePercentage }} of the answers of {{ $labels.profile }} hold an unsupported
            claim. Read the worst on the review page, and consider enforcing faithfulness.

      - alert: GuardFalseAbstentionRateHigh
        expr: profile:guard_false_abstention:low > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The false-abstention rate is high
          runbook_url: docs/monitoring.md#guardfalseabstentionratehigh
          description: >-
            {{ $labels.profile }} abstains on at least {{ $value | humanizePercentage }} of answerable questions.
            The dashboard's first panel shows which check is responsible.
