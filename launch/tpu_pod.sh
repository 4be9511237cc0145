#!/bin/bash
# Data-parallel training on a Cloud TPU pod slice, one process per host:
#   launch/tpu_pod.sh TPU_NAME ZONE GIT_URL [flags of mirage train]
# The host that JAX numbers 0 keeps the run in ~/mirage_run. Run this again to resume.
set -euo pipefail

usage="usage: launch/tpu_pod.sh TPU_NAME ZONE GIT_URL [flags]"
name=${1:?$usage} zone=${2:?$usage} url=${3:?$usage}
on_all_hosts() {
  gcloud compute tpus tpu-vm ssh "$name" --zone="$zone" --worker=all --command="$(printf '%q ' "$@")"
}

on_all_hosts python3 -m pip install "jax[tpu]" "git+$url"
on_all_hosts python3 -m mirage_jax.launch.train --distributed --workdir=mirage_run "${@:4}"
