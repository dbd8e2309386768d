"""Kernel smoothing, kernel ridge, Algorithm 1, selection and EMTLe."""
