sandbox:
  # Lets sandboxed processes use this host's network, loopback included.
  network: false
  # More folders that they may read, such as ~/.m2/repository.
  read_only: []
  # More variables for them: NAME=value, or NAME to pass this host's value on.
  env: []
  # Lets the tools and sandboxed commands read and commit untracked credential files, such as .env and private
  # keys, and lets commands see your stashes and the logins in the repo's git configuration.
  allow_credential_files: false
  # The most that one command may use, with all that it starts. Past a limit it is ended, and the model is told which.
  # A memory_mb of 0 is half of this host's memory. processes counts threads too.
  memory_mb: 0
  processes: 4096
  cpu_seconds: 14400
  disk_mb: 20480
