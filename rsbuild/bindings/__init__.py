"""What callers compile against."""
