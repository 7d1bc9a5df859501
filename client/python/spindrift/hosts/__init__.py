"""The host-specific part of each DCC bridge. The code that they share is in `bridge`."""
