#!/usr/bin/env bash
# Runs one scene over all of a job's tasks, with one MPI rank for each task. The job resumes from
# its checkpoint when it is requeued or submitted again, with any number of tasks.
# Usage: sbatch --nodes 4 --ntasks-per-node 2 --gpus-per-task 1 shot.sbatch SCENE FOLDER [RUN_FLAGS]
# The frames go to FOLDER/frame.####.ply.
#SBATCH --job-name=spindrift
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
set -euo pipefail
scene=${1:?the scene} folder=${2:?the folder for its frames}
private=$(mktemp -d)
trap 'rm -rf "$private"' EXIT

# Rank 0 runs on this node, so it can listen on a Unix socket that only this job's user can reach.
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
# Slurm sends USR1 two minutes before the time limit. On SIGTERM, the client saves a checkpoint and
# exits.
trap 'kill -TERM "$client"' USR1
status=0
wait "$client" || status=$?
if ((status == 128 + $(kill -l USR1))); then
  status=0
  wait "$client" || status=$?
fi

scancel --signal=TERM "$SLURM_JOB_ID.0" || true
wait "$server" || true
# The client exits with 75 after a rank is lost, and with 143 at the time limit. The restart limit
# keeps a job that can never finish from being requeued for ever.
if ((status == 75 || status == 143)) && ((${SLURM_RESTART_COUNT:-0} < ${SPINDRIFT_MOST_REQUEUES:-20})); then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
