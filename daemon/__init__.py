"""The lifecycle of a plan, its store, and the HTTP API. It knows no service."""
