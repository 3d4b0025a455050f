"""The voters. ``base`` has the classes that users subclass."""
