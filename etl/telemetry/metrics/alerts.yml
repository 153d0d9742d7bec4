groups:
  - name: flatfeed
    rules:
      - alert: FlatfeedJobFailing
        expr: max by (flatfeed_job) (flatfeed_job_failed == 1 and flatfeed_job_active == 1 or flatfeed_job_up == 0)
        for: 15m
        annotations:
          summary: "The last execution of {{ $labels.flatfeed_job }} failed, or its database cannot be reached."
      - alert: FlatfeedJobLate
        expr: max by (flatfeed_job) (flatfeed_job_late) == 1
        for: 30m
        annotations:
          summary: "{{ $labels.flatfeed_job }} has missed its deadline, or its scheduled run has not ended."
      - alert: FlatfeedNotificationsOwed
        expr: max by (flatfeed_job) (flatfeed_notifications_owed) > 0
        for: 1h
        annotations:
          summary: "Mails or webhooks of {{ $labels.flatfeed_job }} are not getting through."
