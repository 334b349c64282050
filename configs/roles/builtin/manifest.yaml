# The roles of this repo. A built-in role or key that is left out keeps its built-in value.
# Served jobs and `mars start` read the committed file; `mars run` reads this one.
#
#   prompt       a file under .harness/
#   tools        the allowlist; `mars tools list` names the tools
#   model        the tier: fast, coding or reasoning
#   trust_level  a ceiling: observer, contributor or autonomous. Only `mars trust set` raises trust
#   max_turns    50 by default
#   schedule     cron in UTC, or hourly, daily, weekly, monthly; needs `mars register --schedules`
#   then         the roles that follow in `mars start`
#   tickets      where a job with no task finds its ticket: backlog, in-review or none
#   duty         its task when there is no ticket
name: built-in
roles:
  planner:
    prompt: roles/planner.md
    model: reasoning
    tools: [code_index, code_search, code_snippet, code_trace, code_impact, code_map,
      file_read, file_search, grep, git_status, git_diff, git_log, git_show, git_blame, job_disposition_record,
      ticket_create, record_decision, git_commit]
    then: [engineer]
    tickets: none
    duty: >-
      Compare what the README and the docs promise with what the code does, and ticket the one most
      valuable gap that no open ticket covers. If there is none, record no_work.

  engineer:
    prompt: roles/engineer.md
    model: coding
    tools: [code_index, code_search, code_snippet, code_trace, code_impact, code_map,
      file_read, file_search, grep, git_status, git_diff, git_log, git_show, git_blame, job_disposition_record,
      file_write, file_edit, shell_exec, run_tests, git_commit, record_decision, mars_cli]
    then: [qa]
    tickets: backlog
    duty: >-
      Run the repo's tests. If one fails, find the cause and fix it. If all pass, change nothing and
      record no_work.

  qa:
    prompt: roles/qa.md
    model: coding
    tools: [code_index, code_search, code_snippet, code_trace, code_impact, code_map,
      file_read, file_search, grep, git_status, git_diff, git_log, git_show, git_blame, job_disposition_record,
      shell_exec, run_tests, mars_cli]
    tickets: in-review
    duty: Verify the change so far, with whatever is uncommitted.

  reviewer:
    prompt: roles/reviewer.md
    model: reasoning
    tools: [code_index, code_search, code_snippet, code_trace, code_impact, code_map,
      file_read, file_search, grep, git_status, git_diff, git_log, git_show, git_blame, job_disposition_record]
    tickets: in-review
    duty: Review the change so far, with whatever is uncommitted.
