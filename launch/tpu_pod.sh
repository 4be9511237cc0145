#!/bin/bash
# Data-parallel training on a Cloud TPU pod slice, one process per host:
#   launch/tpu_pod.sh TPU_NAME ZONE GIT_URL --workdir=/mnt/shared/run [flags of mirage train]
# The work directory must lie in a shared folder that every host has mounted. A host's own disk is
# lost when the slice is preempted, and any host may be process 0, which keeps the run, next time.
# To resume, mount the folder again if need be, and repeat the command.
set -euo pipefail

usage="usage: launch/tpu_pod.sh TPU_NAME ZONE GIT_URL --workdir=/SHARED/FOLDER/RUN [flags]"
name=${1:?$usage} zone=${2:?$usage} url=${3:?$usage} workdir=
shift 3
for flag in "$@"; do
  [[ $flag == --workdir=/* ]] && workdir=${flag#--workdir=}
done
folder=$(dirname "${workdir:?$usage}")

on_all_hosts() {
  gcloud compute tpus tpu-vm ssh "$name" --zone="$zone" --worker=all --command="$(printf '%q ' "$@")"
}

if ! on_all_hosts findmnt --target="$folder" --types=nfs,nfs4,lustre,fuse.gcsfuse; then
  echo "$folder must be an NFS, Lustre or gcsfuse folder that is mounted on every host" >&2
  exit 1
fi

# The TPU images have Python 3.10, which is too old, so uv brings a newer one.
mirage=(python3 -m uv tool run --python=3.12 "--with=jax[tpu]" "--from=git+$url" mirage)
on_all_hosts python3 -m pip install --user uv
on_all_hosts "${mirage[@]}" --version # Installs first, so that no host waits for another to join.
on_all_hosts "${mirage[@]}" train --distributed "$@"
