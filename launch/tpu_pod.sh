#!/bin/bash
# Data-parallel training on a Cloud TPU pod slice, one process per host:
#   launch/tpu_pod.sh TPU_NAME ZONE GIT_URL --workdir=/mnt/shared/run [flags of mirage train]
# The work directory should lie in a shared folder that every host has mounted. A host's own disk is
# lost when the slice is preempted, and any host may be process 0, which keeps the run, next time.
# Without --workdir, the run is kept in ~/mirage_run on process 0, with a warning.
# A save renames a folder, so gcsfuse needs a bucket with a hierarchical namespace.
# To resume, mount the folder again if need be, and repeat the command.
set -euo pipefail

usage="usage: launch/tpu_pod.sh TPU_NAME ZONE GIT_URL [--workdir=/SHARED/FOLDER/RUN] [flags]"
name=${1:?$usage} zone=${2:?$usage} url=${3:?$usage} workdir= previous=
shift 3
for flag in "$@"; do
  [[ $flag =~ ^--?workdir= ]] && workdir=${flag#*=}
  [[ $previous =~ ^--?workdir$ ]] && workdir=$flag
  previous=$flag
done

on_all_hosts() {
  gcloud compute tpus tpu-vm ssh "$name" --zone="$zone" --worker=all --command="$(printf '%q ' "$@")"
}

# The work directory may not exist yet, so this asks about the nearest folder above it that does.
is_shared='path=$1; until [[ -e $path ]]; do path=$(dirname "$path"); done; findmnt --target="$path" "$2"'
types=nfs,nfs4,lustre,gpfs,beegfs,ceph,cifs,smb3,wekafs,fuse.gcsfuse,fuse.glusterfs,fuse.daos
if [[ $workdir != /* ]] || ! on_all_hosts bash -c "$is_shared" - "$workdir" "--types=$types"; then
  echo "Warning: the run is kept on one host, and is lost if the slice is preempted. Give" \
    "--workdir in an NFS or Lustre folder that is mounted on every host." >&2
fi

# The TPU images have Python 3.10, which is too old, so uv brings a newer one.
mirage=(python3 -m uv tool run --python=3.12 "--with=jax[tpu]" "--from=git+$url" mirage)
on_all_hosts python3 -m pip install --user uv
on_all_hosts "${mirage[@]}" --version # Installs first, so that no host waits for another to join.
on_all_hosts "${mirage[@]}" train --distributed --workdir=mirage_run "$@"
