# Set newName below to the image's name in your registry, and then run:
#   kubectl create secret generic spindrift-tokens --from-file tokens
#   kubectl create secret tls spindrift-tls --cert cert.pem --key key.pem
#   kubectl apply --kustomize .
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [server.yaml]
images:
  - {name: spindrift, newName: spindrift, newTag: latest}
