"""ECS clusters, services and task definitions."""
