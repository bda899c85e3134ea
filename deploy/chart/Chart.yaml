apiVersion: v2
name: foreshow
description: Shows a person what an AI agent's plan would do, and runs exactly what they approve.
version: 0.1.0
kubeVersion: ">=1.25.0-0"
