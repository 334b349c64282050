# The servers on which mars may read issues and open pull requests. For example:
#   - kind: gitea                  # or github, gitlab
#     url: http://127.0.0.1:3000
#     token_env: FORGE_TOKEN       # the variable that holds the token
#     poll: 30s                    # the time between two looks
#     webhook_secret_env: HOOK_KEY # lets the forge's signed webhooks prompt a look at once
# A GitHub App has app_id and private_key_file in place of token_env.
forges: []

notify:
  # Gets a JSON message when a workflow ends or needs input. A Slack incoming webhook works too.
  url: ""
  # The variable that holds the key with which each message is signed.
  secret_env: ""
