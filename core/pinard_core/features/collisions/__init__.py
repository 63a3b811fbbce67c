"""Warning two sessions that their changes would conflict."""
