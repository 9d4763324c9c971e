"""Checks that find likely faults in any graph."""
