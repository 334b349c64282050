budget:
  # Dollars for all jobs in one UTC day; 0 is no limit. Past it, jobs that call a model wait for the next day.
  # With a limit, a job whose model has no price is refused.
  daily_usd: 0
