sandbox:
  # Lets sandboxed processes use this host's network, loopback included.
  network: false
  # More folders that they may read, such as ~/.m2/repository.
  read_only: []
  # More variables for them: NAME=value, or NAME to pass this host's value on.
  env: []
  # Lets the tools and sandboxed commands read and commit untracked credential files, such as .env and private
  # keys, and lets commands see the logins in the repo's git configuration.
  allow_credential_files: false
