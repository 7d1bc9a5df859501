"""The transport that carries calls to a server."""
