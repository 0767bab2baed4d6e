"""Learn from video and wearable sensors what a person will do next, and say so live."""

__version__ = "0.1.0"
