"""The front ends, and the one place where the daemon is put together."""
