"""From a module to object code. `lower` lists every pass in order."""
