"""The back end for Outlook's mail, with its rules and automatic replies."""
