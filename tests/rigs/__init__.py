"""Fake hardware, and drivers for PAM and the page. Benchmarks use them too."""
