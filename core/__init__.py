"""Types and utility functions shared by all pipeline stages."""
