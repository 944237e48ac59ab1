"""Simulated people, rooms and sensors. Takes any body on our skeleton and needs no torch."""
