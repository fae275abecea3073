#!/bin/sh
# Runs the packed check. tools/pack-gpu-check puts this at the top of its folder.
tests=$(dirname "$0")/tests
exec python3 -c 'import sys; sys.path[0] = sys.argv.pop(1)
from gpu.check import main
sys.exit(main())' "$tests" "$@"
