#!/usr/bin/env bash
# Runs a scene once for each value of one scene key, as the tasks of a job array. A task resumes
# from its checkpoint when it is requeued or submitted again.
# Usage: sbatch --array 0-2 --cpus-per-task 8 wedges.sbatch SCENE FOLDER PATH VALUE... [-- RUN_FLAGS]
# Task n, counted from 0, sets the scene key PATH to value n and writes FOLDER/n/frame.####.ply.
#SBATCH --job-name=spindrift-wedge
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
set -euo pipefail
scene=${1:?the scene} folder=${2:?the folder for its frames} path=${3:?the path of the value to vary}
task=${SLURM_ARRAY_TASK_ID:?submit this with --array}
shift 3
values=()
while (($# > 0)) && [[ $1 != -- ]]; do
  values+=("$1")
  shift
done
if ((task >= ${#values[@]})); then
  echo "task $task has no value: there are ${#values[@]}, so use --array 0-$((${#values[@]} - 1))" >&2
  exit 2
fi

mkdir -p "$folder/$task"
echo "$path=${values[task]}" >"$folder/$task/value.txt"
spindrift run "$scene" --set "$path=${values[task]}" --threads "${SLURM_CPUS_PER_TASK:-1}" \
  --out "$folder/$task/frame.####.ply" --checkpoint "$folder/$task/checkpoint" "${@:2}" &
client=$!
# Slurm sends USR1 two minutes before the time limit. On SIGTERM, the client saves a checkpoint and
# exits.
trap 'kill -TERM "$client"' USR1
status=0
wait "$client" || status=$?
if ((status == 128 + $(kill -l USR1))); then
  status=0
  wait "$client" || status=$?
fi
# Exit code 143 means that SIGTERM stopped the client. The restart limit keeps a task that can never
# finish from being requeued for ever.
if ((status == 143)) && ((${SLURM_RESTART_COUNT:-0} < ${SPINDRIFT_MOST_REQUEUES:-20})); then
  scontrol requeue "${SLURM_ARRAY_JOB_ID}_$task"
fi
exit "$status"
