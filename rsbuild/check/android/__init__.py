"""What Android accepts and provides, and how its packages are read."""
