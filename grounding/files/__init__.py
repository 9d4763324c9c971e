"""Reading RDF files as people save them. All but `stamps` runs in a worker process."""
