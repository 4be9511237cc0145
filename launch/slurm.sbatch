#!/bin/bash
# Data-parallel training under Slurm, one task per GPU. From the checkout:
#   sbatch launch/slurm.sbatch /shared/runs/base [flags of mirage train]
# It runs $PYTHON if that is set, or else the Python of the active virtual environment, of the
# checkout's .venv, or of the PATH, in that order.
# Slurm sends SIGTERM two minutes before the time limit; the run saves, and resumes if resubmitted.
#SBATCH --job-name=mirage
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --signal=TERM@120
set -euo pipefail

workdir=${1:?usage: sbatch launch/slurm.sbatch WORKDIR [flags]}
python=${VIRTUAL_ENV:-$PWD/.venv}/bin/python
[[ -x $python ]] || python=python
# Since Slurm 22.05, srun may not inherit --cpus-per-task from the job.
srun ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} \
  "${PYTHON:-$python}" -m launch.train --distributed --workdir="$workdir" "${@:2}"
