"""Figures, pages and tables. Reads results and computes none."""
