"""What is written down about a sampled token, and the sentences that explain it. Nothing here affects the choice."""
