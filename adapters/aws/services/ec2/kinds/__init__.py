"""EC2's kinds of resource, and how to read them. Their previewers are in the folder above."""
