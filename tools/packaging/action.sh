#!/usr/bin/env bash
# The step of action.yml. Builds cudaguard from this checkout, unless it is installed.
set -euo pipefail
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/../setup/common.sh"

if ! command -v cudaguard >/dev/null; then
    prefix=$RUNNER_TEMP/cudaguard-install
    install_system_packages "${product_packages[@]}"
    cmake -S "$root" -B "$prefix/build" -G Ninja >/dev/null
    compile "$prefix/build"
    cmake --install "$prefix/build" --prefix "$prefix" >/dev/null
    echo "$prefix/bin" >>"$GITHUB_PATH"
    PATH=$prefix/bin:$PATH
fi

if [[ -z $INPUT_RUN ]]; then
    cudaguard env --github --mode "$INPUT_MODE" >>"$GITHUB_ENV"
    exit
fi
options=(--mode "$INPUT_MODE")
[[ $INPUT_STRICT != true ]] || options+=(--strict)
[[ -z $INPUT_TIMEOUT ]] || options+=(--timeout "$INPUT_TIMEOUT")
exec cudaguard run "${options[@]}" -- bash --noprofile --norc -eo pipefail -c "$INPUT_RUN"
