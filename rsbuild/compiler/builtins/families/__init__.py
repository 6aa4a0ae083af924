"""One definition for each builtin, generic in element type and lane count."""
