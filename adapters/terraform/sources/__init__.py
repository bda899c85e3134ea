"""The sources that an agent edits: copying them, reading them, and checking them before they are planned."""
