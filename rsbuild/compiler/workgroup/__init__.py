"""Turns each OpenCL kernel, which is written for one work-item, into a function that runs whole work-groups.

The kernel is cut at its barriers into *regions*. Each region becomes a row, which runs it for one work-item after
another, and `NAME.group` goes from region to region as the work-items would. `expand.py` lists the passes.
"""
