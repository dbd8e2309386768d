"""Cells, seeds, workers and the store. It knows no statistics."""
