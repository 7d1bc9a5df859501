# Gives the server every GPU. The host needs NVIDIA's container toolkit, and driver 580 or later.
services:
  spindrift:
    command: [--tokens, /run/secrets/tokens, --devices, 'cuda,cpu']
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
