# What alerts.yaml compares. A baseline is the day that ended an hour ago,
# so that a fault is not measured against itself.
groups:
  - name: guard-rules
    rules:
      - record: reason:guard_requests:increase15m
        expr: sum by (profile, mode, decision, reason) (increase(guard_requests_total[15m]))
      - record: reason:guard_requests:baseline
        expr: sum by (profile, mode, decision, reason) (increase(guard_requests_total[1d] offset 1h))

      # A share of a handful of requests is noise, so each is absent below a least count.
      - record: profile:guard_unrecognised:ratio15m
        expr: |
          sum by (profile, mode) (reason:guard_requests:increase15m{reason="unrecognised"})
          / (sum by (profile, mode) (reason:guard_requests:increase15m) >= 20)
      - record: profile:guard_unrecognised:baseline
        expr: |
          sum by (profile, mode) (reason:guard_requests:baseline{reason="unrecognised"})
          / (sum by (profile, mode) (reason:guard_requests:baseline) >= 100)
      - record: profile:guard_abstentions:ratio15m
        expr: |
          sum by (profile, mode) (reason:guard_requests:increase15m{decision="abstain"})
          / (sum by (profile, mode) (reason:guard_requests:increase15m{decision=~"answer|abstain"}) >= 20)
      - record: profile:guard_abstentions:baseline
        expr: |
          sum by (profile, mode) (reason:guard_requests:baseline{decision="abstain"})
          / (sum by (profile, mode) (reason:guard_requests:baseline{decision=~"answer|abstain"}) >= 100)
      # A user who closes the page is no fault.
      - record: profile:guard_errors:ratio15m
        expr: |
          sum by (profile, mode) (reason:guard_requests:increase15m{decision="error", reason!="client_left"})
          / (sum by (profile, mode) (reason:guard_requests:increase15m) >= 20)

      # The widest gap between two cumulative distributions (Kolmogorov-Smirnov), which suits any scale.
      - record: profile:guard_gate_score:drift1h
        expr: |
          max by (profile) (abs(
            sum by (profile, le) (increase(guard_gate_score_bucket[1h]))
            / on (profile) group_left ()
            (sum by (profile) (increase(guard_gate_score_bucket{le="+Inf"}[1h])) >= 100)
            -
            sum by (profile, le) (increase(guard_gate_score_bucket[1d] offset 1h))
            / on (profile) group_left ()
            (sum by (profile) (increase(guard_gate_score_bucket{le="+Inf"}[1d] offset 1h)) >= 100)
          ))

      # Every replica reports the same rates, hence max. The judge counts only until people's labels do.
      - record: profile:guard_hallucination:low
        expr: |
          max by (profile, mode) (guard_hallucination_ratio{bound="low", source="person"})
          or max by (profile, mode) (guard_hallucination_ratio{bound="low", source="judge"})
      - record: profile:guard_false_abstention:low
        expr: |
          max by (profile, mode) (guard_false_abstention_ratio{bound="low", source="person"})
          or max by (profile, mode) (guard_false_abstention_ratio{bound="low", source="judge"})
