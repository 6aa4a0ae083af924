"""What every other package shares: scripts, targets, configurations and the facts of the RenderScript ABI."""
