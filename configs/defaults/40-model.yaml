model:
  # The base URL of an OpenAI-compatible endpoint, such as http://127.0.0.1:8080/v1.
  endpoint: ""
  # May stay empty for a server that has one model.
  name: ""
  # Prefer the variable MARS_MODEL_API_KEY to a key in this file.
  api_key: ""
  # The tokens that the server really holds for one request. Old tool output is dropped to stay
  # inside. Some servers cut a longer request without an error, so do not overstate this.
  context_size: 32768
  # The longest reply, up to a quarter of context_size.
  max_output_tokens: 8192
  stream: true
  # How long the endpoint may be silent, and how often a request is tried again after a passing fault.
  timeout: 10m
  retries: 5
  # A role names one of these tiers. What a tier leaves empty comes from above, but api_key is
  # never sent to a tier's own endpoint.
  tiers:
    fast: {endpoint: "", name: "", api_key: "", context_size: 0}
    coding: {endpoint: "", name: "", api_key: "", context_size: 0}
    reasoning: {endpoint: "", name: "", api_key: "", context_size: 0}

agent:
  # The most time and tokens (sent and received, over all turns) for one role job. 0 tokens is no limit.
  timeout: 1h
  budget: 0
  # The most time for the graph's refresh before the first turn, and for a repo's set-up command.
  context_timeout: 1m
  setup_timeout: 20m
  # How often one lifecycle may send work back for changes.
  max_rework: 3

# Settings for single repos, on the host that runs their jobs. A repo's own files cannot set these.
#   - path: ~/src/api                # or, on another host than the repo's, id: as `mars repos` shows it
#     setup: npm ci                  # runs in a private clone, with the network; what it leaves is cached
#     inputs: [package-lock.json]    # it runs again when these change; the default is the usual lock files
#     mounts: [~/.m2]                # read-only in the sandbox
#     env: [NODE_ENV=test]           # NAME=value, or a NAME to pass on
repos: []
