"""The parts that are installed apart: say that one is missing, and offer those that would fill a gap."""
