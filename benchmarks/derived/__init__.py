"""Derived previews of AWS calls: how many operations resolve, and how often the preview is right."""
