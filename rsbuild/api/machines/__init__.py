"""The processors that run a library: this one, or an emulated one."""
