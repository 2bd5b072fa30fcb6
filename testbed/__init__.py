"""What tests and benchmarks both need: servers, baselines, and scans with a known truth."""
