# Gives the server every GPU. The host needs NVIDIA's container toolkit.
services:
  spindrift:
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
