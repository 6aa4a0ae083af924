"""How any part of widening gives up on a kernel."""


class Obstacle(Exception):
    """Why a kernel stays scalar. The message completes the report's "scalar, because ..."."""
