"""The two papers' trackers, which learn any object from one box."""
