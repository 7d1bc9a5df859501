"""The bridges. Each is the thin part that knows its host; the rest is in `bridge`."""
