# Runs one scene over four GPUs, with Kubeflow's MPI Operator. Apply this file on its own, not
# through the kustomization. The image is the `mpi` stage of the Containerfile. The persistent
# volume claim `shots` holds the scene and receives the frames. If the launcher fails, it is
# restarted and resumes from the checkpoint.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: shot
spec:
  slotsPerWorker: 1
  launcherCreationPolicy: WaitForWorkersReady
  runPolicy:
    cleanPodPolicy: Running
    backoffLimit: 10
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
            - name: launcher
              image: spindrift-mpi:0.1.0
              command: [bash, -c]
              args:
                - |
                  mpirun --allow-run-as-root --bind-to none spindrift-server \
                    --listen 0.0.0.0:7400 --http=off --devices cuda --tokens /etc/spindrift/tokens &
                  first=$(awk 'NR == 1 { print $1 }' /etc/mpi/hostfile)
                  export SPINDRIFT_TOKEN=$(awk '!/^#/ && NF { print $1; exit }' /etc/spindrift/tokens)
                  until spindrift ls --server "$first:7400" >/dev/null; do kill -0 $! || exit; sleep 1; done
                  exec spindrift run /shots/shot.yaml --server "$first:7400" \
                    --out '/shots/out/frame.####.ply' --checkpoint /shots/checkpoint
              volumeMounts:
                - {name: shots, mountPath: /shots}
                - {name: tokens, mountPath: /etc/spindrift, readOnly: true}
          volumes:
            - {name: shots, persistentVolumeClaim: {claimName: shots}}
            - {name: tokens, secret: {secretName: spindrift-tokens}}
    Worker:
      replicas: 4
      template:
        spec:
          containers:
            - name: worker
              image: spindrift-mpi:0.1.0
              command: [/usr/sbin/sshd, -De]
              readinessProbe:
                tcpSocket: {port: 22}
              resources:
                requests: {cpu: "4", memory: 32Gi}
                limits: {memory: 32Gi, nvidia.com/gpu: 1}
              volumeMounts:
                - {name: tokens, mountPath: /etc/spindrift, readOnly: true}
          volumes:
            - {name: tokens, secret: {secretName: spindrift-tokens}}
