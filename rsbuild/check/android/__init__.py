"""What Android accepts and provides."""
