"""The adapter kit, and a folder for each service."""
