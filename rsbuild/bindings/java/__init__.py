"""What Java callers compile against, and what joins their scripts to the runtime."""
