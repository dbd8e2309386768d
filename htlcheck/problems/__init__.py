"""Regression problems of known smoothness, and their excess risk."""
