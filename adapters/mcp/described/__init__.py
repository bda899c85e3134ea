"""Description files, which give a tool a real preview, a read-back and an undo."""
