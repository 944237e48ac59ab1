"""Live depth cameras: a device for each SDK, the watchdog that they share, and checks of their set-up."""
