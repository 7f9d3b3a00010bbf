"""The parts of `jobs/soak.py`."""
