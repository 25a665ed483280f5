#!/bin/sh
# Runs one stage: sh pipeline/run.sh STAGE [POINT]
# The checkout's .venv is used even if it is not active. This folder's src/ comes first, because
# under `dvc exp run --temp` an editable install would run the live checkout's code instead.
python="${DVC_ROOT:-.}/.venv/bin/python"
[ -x "$python" ] || python=python
stage=$1
shift
PYTHONPATH="src${PYTHONPATH:+:$PYTHONPATH}" exec "$python" "pipeline/$stage.py" "$@"
