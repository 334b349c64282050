// The parts of the API's answers that the pages read. /api/v1/openapi.json describes them in full.

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {"index" | "role" | "trial" | "record" | "script"} kind
 * @property {string} repo
 * @property {string} repo_id
 * @property {string} [role]
 * @property {string} [key]
 * @property {"queued" | "running" | "succeeded" | "failed" | "cancelled"} state
 * @property {number} run
 * @property {number} attempts
 * @property {string} worker
 * @property {string} created_at
 * @property {string | null} started_at
 * @property {string | null} finished_at
 * @property {string} error
 * @property {string} [outcome]
 * @property {string} [outcome_reason]
 * @property {string} [title]
 * @property {string} [pull_request]
 * @property {string} [cancelled_by]
 * @property {string} [continues]
 * @property {string} [submitted_by]
 * @property {number | null} cost_usd
 * @property {unknown} result
 * @property {Record<string, number>} [counters]
 * @property {string} [commit]
 * @property {string} [branch]
 * @property {string} [head]
 * @property {string} [waiting]
 * @property {{stage: string, done: number, total: number}} [progress]
 */

/**
 * @typedef {{name: string, role: string, command: string[], exit_code: number, passed: boolean,
 *   duration_ms: number, time: string, job_id?: string}} Check
 */

/** @typedef {{path: string, line?: number, text: string}} Finding */

/**
 * @typedef {object} Verification
 * @property {string} status
 * @property {string} [base]
 * @property {number} passed
 * @property {string[]} commands
 * @property {string[]} new_failures
 * @property {string[]} removed_tests
 * @property {string[]} fixed
 * @property {string[]} already_failing
 * @property {string[]} flaky
 * @property {string[]} not_run
 */

/**
 * @typedef {object} RoleResult
 * @property {string} end_reason
 * @property {{status: string, reason?: string, findings?: Finding[]} | null} disposition
 * @property {Verification} [verification]
 * @property {string} [ticket]
 * @property {string} model
 * @property {string} execution_profile
 * @property {string} trust
 * @property {{mode: string, source: string}} code_intel
 * @property {Check[] | null} checks
 * @property {Skipped[]} [left_out]
 */

/** @typedef {{path: string, reason: string}} Skipped */
/**
 * @typedef {{status: string, files_seen: number, files_indexed: number, symbols: number, edges: number,
 *   skipped: Skipped[] | null, message?: string}} IndexResult
 */
/** @typedef {{duration_ms: number, context_bytes: number, listed: Record<"tests" | "docs" | "files", string[] | null>}} TrialArm */
/** @typedef {{changed: string[] | null, note?: string, control: TrialArm, treatment: TrialArm}} TrialResult */

/**
 * @typedef {object} TraceEvent
 * @property {number} seq
 * @property {number} [run]
 * @property {number} attempt
 * @property {string} type
 * @property {number} [turn]
 * @property {string} [title]
 * @property {string} [text]
 * @property {{failed?: boolean, duration_ms?: number, bytes?: number, prompt_tokens?: number, completion_tokens?: number}} [data]
 */

/** @typedef {{path: string, renamed_from?: string, added: number, removed: number, binary: boolean}} DiffFile */
/** @typedef {{base: string, head: string, files: DiffFile[], patch: string, truncated: boolean}} Diff */

/**
 * @typedef {{id: string, hostname: string, kinds: string[], execution_profile: string, slots: number,
 *   draining: boolean, jobs: string[]}} Worker
 */
/** @typedef {{workers: Worker[], queued: number, running: number, rejected: number, execution_profile?: string}} Status */
/** @typedef {{start: string, queued: number, running: number, succeeded: number, failed: number, cancelled: number}} Step */

/** @typedef {{id: string, name: string, path: string, registered: boolean, remote?: string, schedules: boolean, groups?: string[]}} Repo */
/** @typedef {Repo & {queued: number, running: number, last_job: Job | null}} RepoActivity */
/** @typedef {{total: number, repos: RepoActivity[]}} RepoPage */
/** @typedef {{name: string, trust: string, trust_source: string, trust_reason?: string, good: number, bad: number}} Role */

/**
 * @typedef {object} UsageGroup means per job
 * @property {number} jobs
 * @property {number} succeeded
 * @property {number} token_estimate
 * @property {number} llm_calls
 * @property {number} codeintel_tool_calls
 * @property {number} broad_exploration_calls
 * @property {number} broad_exploration_bytes
 * @property {number} wall_ms
 */

/** @typedef {{window_days: number, unused_graph_jobs: number, with_graph: UsageGroup, without_graph: UsageGroup}} Usage */
/** @typedef {Repo & {roles: Role[], roles_problem?: string, checks: Check[], usage: Usage}} RepoDetail */

/**
 * @typedef {object} Graph
 * @property {"fresh" | "stale" | "missing"} status
 * @property {boolean} [partial]
 * @property {string} [message]
 * @property {number} stale_files
 * @property {number} files
 * @property {number} symbols
 * @property {number} edges
 * @property {Record<string, number>} languages
 * @property {Record<string, number>} unread
 * @property {Skipped[]} skipped
 * @property {number} skipped_omitted
 */

/** @typedef {{name: string, kind: string, path: string, line: number, via?: string}} Hop */

/**
 * @typedef {object} Impact
 * @property {string} status
 * @property {string} [message]
 * @property {Record<string, number>} [omitted]
 * @property {string[]} changed_paths
 * @property {{qualified_name: string, kind: string, path: string, start_line: number, absent?: boolean}[]} symbols
 * @property {string[]} files
 * @property {string[]} tests
 * @property {string[]} docs
 * @property {string[]} features
 * @property {string[]} tickets
 * @property {string[]} scenarios
 * @property {string[]} commands
 * @property {Record<string, string>} evidence
 * @property {Record<string, Hop[]>} routes
 * @property {string} [repo] This and the rest are there if the other repos were asked.
 * @property {Reached[]} [repos]
 * @property {{repo: string, manifest: string, package: string, requires: string, has: string}[]} [other_versions]
 * @property {{repos: number, gaps: {repo: string, status: string, reason: string}[]}} [fleet]
 */

/**
 * @typedef {object} Reached Another repo that a change reaches.
 * @property {string} repo
 * @property {"exact" | "candidate"} confidence
 * @property {string[]} through
 * @property {{path: string, line: number, from: string, to: string, to_repo: string, type: string, confidence: string}[]} uses
 * @property {string[]} tests
 * @property {string[]} commands
 * @property {Record<string, string>} evidence
 * @property {Record<string, number>} [omitted]
 */

/** @typedef {{id: number, kind: "benchmark" | "smoke", title: string, created_at: string, verdict?: string, body?: unknown}} Report */

/** @typedef {{role?: {task?: string, message?: string}, script?: {command: string}}} Spec */
/** @typedef {{recorded: number, passed: number, failed: number}} RecordResult */
/** @typedef {{name: string, rights: "read" | "submit" | "admin"}} Caller */
/** @typedef {{window_days: number, jobs: Record<"succeeded" | "failed" | "cancelled", number>, warning?: string}} Metrics */

/** @typedef {{spent_usd: number, limit_usd: number}} Budget */
/** @typedef {{needs_input: Job[], failed_verification: Job[], budget: Budget | null}} Attention */
/** @typedef {Record<"url" | "title" | "repo" | "repo_id" | "workflow" | "started_at", string> & {problem?: string}} OpenPull */
/** @typedef {{pulls: OpenPull[], unchecked: number}} OpenPulls */

/**
 * @typedef {object} Lifecycle
 * @property {string} base
 * @property {string} head
 * @property {string} branch
 * @property {string[] | null} queue
 * @property {{execution_profile: string, limits?: object}} [settings]
 */

/**
 * @typedef {object} Workflow
 * @property {string} id
 * @property {string} kind
 * @property {string} [key]
 * @property {string} title
 * @property {string[]} repos
 * @property {"running" | "paused" | "succeeded" | "failed" | "cancelled"} state
 * @property {string} status
 * @property {string} reason
 * @property {string} [error]
 * @property {string} [url]
 * @property {string[]} jobs
 * @property {string} submitted_by
 * @property {string} [cancelled_by]
 * @property {string} created_at
 * @property {Partial<Lifecycle> & {round?: Lifecycle, job?: string, lifecycle?: string}} [detail]
 */

/**
 * @typedef {Record<"repo" | "repo_id" | "state" | "outcome" | "reason" | "job" | "pull_request", string> &
 *   {error?: string}} CampaignRepo
 */

/**
 * @typedef {object} Campaign
 * @property {string} name
 * @property {string} [script]
 * @property {string} [task]
 * @property {string} [message]
 * @property {string} status
 * @property {string} reason
 * @property {number | null} cost_usd
 * @property {CampaignRepo[]} repos
 */

export {};
