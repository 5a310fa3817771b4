"""Our speed beside a baseline's. Run `python -m benchmarks`."""
