"""Real data: data sets, baselines and protocols."""
