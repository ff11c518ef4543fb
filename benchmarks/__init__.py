"""Speed and quality benchmarks. Run ``python -m benchmarks --help``."""
