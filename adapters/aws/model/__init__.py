"""What the services' previewers are written in: resources, changes and steps."""
