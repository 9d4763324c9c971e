"""Inspecting, changing and comparing the agent's runs."""
