"""The scheduler, and the verbs that change schedules."""
