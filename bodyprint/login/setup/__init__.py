"""Installing the service, and editing PAM's files."""
