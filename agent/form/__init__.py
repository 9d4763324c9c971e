"""Form mode, for small models: several candidates are proposed and run, and evidence chooses among them."""
