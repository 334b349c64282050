model:
  # The base URL of the model's API, such as https://api.anthropic.com/v1 or http://127.0.0.1:8080/v1.
  endpoint: ""
  # May stay empty for a server that has one model.
  name: ""
  # Prefer the variable MARS_MODEL_API_KEY to a key in this file.
  api_key: ""
  # chat, responses or anthropic. If empty, OpenAI's and Anthropic's hosts get their own, and all others chat.
  api: ""
  # How hard the model reasons: none, minimal, low, medium, high, xhigh or max. Empty leaves it to the model.
  effort: ""
  # The tokens that the server holds for one request, and the longest reply. 0 asks the endpoint. If it
  # does not tell, mars assumes a context of 200000 for Anthropic, OpenAI and Gemini, and 32768 for others.
  # Some servers cut a longer request without an error, so do not overstate the context.
  context_size: 0
  max_output_tokens: 0
  # Dollars for a million tokens. Without input and output, a job's cost is unknown. If left empty,
  # cached_input is the price of input, and cache_write is 1.25 times that.
  price: {input: "", cached_input: "", cache_write: "", output: ""}
  stream: true
  # How long the endpoint may be silent, and how often a request is tried again after a passing fault.
  timeout: 10m
  retries: 5
  # How long a job goes on trying, past its retries, while the provider is down or limits its rate.
  # If you set retries and not this, it is 0.
  max_wait: 30m
  # A role names one of these tiers. What a tier leaves empty comes from above. But a tier with its own
  # endpoint inherits no api_key, api or effort, and one with its own endpoint or name inherits no price.
  tiers:
    fast:
      {endpoint: "", name: "", api_key: "", api: "", effort: "", context_size: 0, max_output_tokens: 0,
       price: {input: "", cached_input: "", cache_write: "", output: ""}}
    coding:
      {endpoint: "", name: "", api_key: "", api: "", effort: "", context_size: 0, max_output_tokens: 0,
       price: {input: "", cached_input: "", cache_write: "", output: ""}}
    reasoning:
      {endpoint: "", name: "", api_key: "", api: "", effort: "", context_size: 0, max_output_tokens: 0,
       price: {input: "", cached_input: "", cache_write: "", output: ""}}

agent:
  # The most time and tokens (sent and received, over all turns) for one role job. 0 tokens is no limit.
  timeout: 1h
  budget: 0
  # The most dollars for one role job. It needs model.price. 0 is no limit.
  max_cost: 0
  # The most time for the graph's refresh before the first turn, and for a repo's set-up command.
  context_timeout: 1m
  setup_timeout: 20m
  # The most time for one test command, and how often one job is sent its new test failures to repair.
  test_timeout: 30m
  max_repairs: 2
  # How often one lifecycle may send work back for changes.
  max_rework: 3

# Agent programs that can run a role in place of mars's own loop, with --agent NAME or a role's agent.
# They speak the Agent Client Protocol, and reach the model through mars, which keeps the key.
#   claude:
#     command: [claude-agent-acp]
#     tier: coding                   # the model that it uses; the default is the role's
#     env: [MAX_THINKING_TOKENS=8000]
#     mounts: [/opt/node]            # read-only in the sandbox, beside the program's own folder
agents: {}

# Settings for single repos, on the host that runs their jobs. A repo's own files cannot set these.
#   - path: ~/src/api                # or, on another host than the repo's, id: as `mars repos` shows it
#     setup: npm ci                  # runs in a private clone, with the network; what it leaves is cached
#     inputs: [package-lock.json]    # it runs again when these change; the default is the usual lock files
#     mounts: [~/.m2]                # read-only in the sandbox
#     env: [NODE_ENV=test]           # NAME=value, or a NAME to pass on
#     record: true                   # `mars serve` records the default branch's tests when it is idle
repos: []
