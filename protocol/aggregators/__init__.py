"""What decides a round. ``base`` is the extension point."""
