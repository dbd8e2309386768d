"""One function for each command: compute, store, write the report."""
