"""Works out how cells can run together, and whether that pays."""
