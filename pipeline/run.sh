#!/bin/sh
# Runs a module of the checkout, as in: sh pipeline/run.sh stage train diffnet_plain
# The checkout's .venv is used even if it is not active. This folder's src/ comes first, because
# under `dvc exp run --temp` an editable install would run the live checkout's code instead.
python="${DVC_ROOT:-.}/.venv/bin/python"
[ -x "$python" ] || python=python
# With -P, a user's file in the checkout cannot stand in for a module of src/ or pipeline/.
PYTHONPATH="src:pipeline:.${PYTHONPATH:+:$PYTHONPATH}" exec "$python" -P -m "$@"
