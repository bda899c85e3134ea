"""The back end for Outlook's calendar."""
