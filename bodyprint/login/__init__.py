"""Office login: a service that verifies one account at a time, and the PAM helper that asks it."""
