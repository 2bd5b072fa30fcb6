#!/bin/bash
#SBATCH --job-name=fsdist-driver
#SBATCH --cpus-per-task=2
#SBATCH --mem=8G
#SBATCH --time=24:00:00
#SBATCH --output=fsdist-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
#
# Ingest and screen OCT volumes, with the driver as a batch job that submits the workers' jobs.
# Submit it from a shell that has fsdist on its PATH:
#
#     sbatch deploy/slurm/screen.sbatch CONFIG SOURCE STORE [OPTIONS OF INGEST]
#
# If it runs out of time, submit it again: finished work is kept.
set -euo pipefail
usage="give CONFIG SOURCE STORE"
config=${1:?$usage} source=${2:?$usage} store=${3:?$usage}
shift 3

# Bash runs this once fsdist has ended, which gives it time to cancel its workers' jobs.
trap 'exit 143' TERM

# Status 1 means that some scans failed, which is no reason to leave the others unscreened.
fsdist ingest oct "$source" "$store" --config "$config" "$@" || (($? == 1)) || exit 2
fsdist screen "$store" --config "$config"
