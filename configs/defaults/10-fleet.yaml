server:
  # Where the dashboard and the HTTP API listen. Port 0 picks a free port.
  addr: 127.0.0.1:9090
  # Host names that requests may carry, beside localhost and IP addresses.
  allowed_hosts: []
  # A certificate and its key, in PEM files. Without them, an address beyond loopback uses the
  # certificate that `mars creds issue` made.
  tls_cert: ""
  tls_key: ""
  # The least time between two looks at a registered repo. Large fleets are looked at less often,
  # so that looking takes about 1% of a core.
  poll: 2s

nats:
  # Where the embedded server listens. An address beyond loopback needs `mars creds issue` first.
  listen: 127.0.0.1:0
  # External servers, separated by commas. With these, no server is embedded.
  url: ""
  # For `mars worker`: the file that `mars creds issue` wrote.
  creds: ""
  # For external servers: a NATS user credentials file, and the CA that signed their certificates.
  jwt_creds: ""
  ca_file: ""
  # Allows a connection without TLS to a server beyond loopback.
  plaintext: false
  # Copies of each stream. 0 means 3 on a cluster and 1 on a single server.
  replicas: 0

redis:
  # Holds the fleet's results and counters, such as redis://127.0.0.1:6379/0.
  # Without it, metrics come from the per-repo databases.
  url: ""

queue:
  # Submitting is refused while this many jobs are unfinished.
  max_depth: 100000
  # Attempts before an infrastructure failure is final, and the first pause between them, which doubles.
  max_attempts: 5
  backoff: 1s
  # A job goes back to the queue when its worker has been silent for this long.
  lease: 15s
  # Jobs are refused, and workers fail them, when the mars home's disk has less room than this.
  min_free_mb: 64

worker:
  # Jobs at once. auto is the number of CPUs; 0 makes `mars serve` a coordinator only.
  concurrency: auto
  # The job kinds to take, such as [index, trial]. Empty means all.
  kinds: []
  # How long running jobs may go on after SIGTERM before they are handed back.
  drain: 10s
  # The most disk for mirrors of other hosts' repos.
  mirrors_mb: 10240

retention:
  # Trace bodies and log files. A job's row and its counters are kept for good.
  traces: 30d
  # Finished jobs in `jobs list`, the dashboard and Redis's results, and their idempotency keys.
  jobs: 90d
  # Git bundles and large results that nothing collected from the object store.
  objects: 7d

log:
  level: info
  # The default is a file in traces/logs under the mars home.
  file: ""

execution:
  # observer: no mutating tool. isolated: every process sandboxed. host: no sandbox.
  profile: observer
  # The host profile is refused without this.
  acknowledge_host: false
