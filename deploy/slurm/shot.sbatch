#!/usr/bin/env bash
# Runs one scene over all of a job's tasks. It resumes when it is requeued or submitted again, on
# any number of them.
# Usage: sbatch --nodes 4 --ntasks-per-node 2 --gpus-per-task 1 shot.sbatch SCENE FOLDER [RUN_FLAGS]
# The frames go to FOLDER/frame.####.ply.
#SBATCH --job-name=spindrift
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
set -euo pipefail
scene=${1:?the scene} folder=${2:?the folder for its frames}
private=$(mktemp -d)
trap 'rm -rf "$private"' EXIT

# The first task is on this node, and only this job's user can reach its socket.
srun --mpi="${SPINDRIFT_SRUN_MPI:-pmix}" --kill-on-bad-exit --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
  spindrift-server --listen "unix:$private/socket" --http=off --log-level warning >"$private/said" &
server=$!
until grep -qs 'listening on' "$private/said"; do
  kill -0 "$server"
  sleep 0.2
done

spindrift run "$scene" --server "unix:$private/socket" --patience 5 \
  --out "$folder/frame.####.ply" --checkpoint "$folder/checkpoint" "${@:3}" &
client=$!
# Two minutes before the time limit, the client saves a checkpoint and ends.
trap 'kill -TERM "$client"' USR1
status=0
wait "$client" || status=$?
if ((status == 128 + $(kill -l USR1))); then
  status=0
  wait "$client" || status=$?
fi

scancel --signal=TERM "$SLURM_JOB_ID.0" || true
wait "$server" || true
# A lost rank, or the time limit. The count keeps a job that can never finish from going round for ever.
if ((status == 75 || status == 143)) && ((${SLURM_RESTART_COUNT:-0} < ${SPINDRIFT_MOST_REQUEUES:-20})); then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
