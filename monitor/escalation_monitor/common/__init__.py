"""Small helpers that know nothing of rooms or alerts."""
