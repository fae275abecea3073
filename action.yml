name: cudaguard
description: Finds the line, the value and the fix behind a CUDA failure, and shows them on the job's page.
inputs:
  run:
    description: Bash commands to run guarded. Without them, every later step of the job is guarded.
    default: ""
  mode:
    description: sync, trace or off
    default: sync
  strict:
    description: With run, true fails commands that exit 0 despite a CUDA error.
    default: "false"
  timeout:
    description: With run, stops the commands after this many seconds, and names a stuck kernel.
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/tools/packaging/action.sh"'
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
