"""Body scans to landmarks, fitted pose and shape, and views for recognition."""
