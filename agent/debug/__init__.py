"""The debugger's logic, with no screen: inspects, changes and compares the agent's runs."""
