#!/usr/bin/env bash
# One shard of a run, as a task of a Slurm array. Submitting a task again resumes it.
#
#   sbatch --array=0-7 scripts/shard.sbatch 8 output [FLAGS OF redteam]
#
# The run folder holds the seeds and specs, and gets the results in shards/0, shards/1 and so on.
# The count is an argument so that some of the tasks can be submitted alone, as with --array=3.
#SBATCH --job-name=specalign
#SBATCH --cpus-per-task=1
#SBATCH --mem=512M
#SBATCH --requeue
#SBATCH --open-mode=append
# The calls in flight get two minutes to be saved before the time limit.
#SBATCH --signal=B:TERM@120
set -euo pipefail

if [ $# -lt 2 ] || [ -z "${SLURM_ARRAY_TASK_ID:-}" ]; then
	echo "usage: sbatch --array=0-7 shard.sbatch 8 RUN_FOLDER [FLAGS OF redteam]" >&2
	exit 2
fi
count=$1 folder=$2 index=$SLURM_ARRAY_TASK_ID
shift 2
exec specalign redteam "$folder/seeds.json" --shard "$index/$count" --output "$folder/shards/$index" "$@"
