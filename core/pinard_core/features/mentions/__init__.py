"""An operator's mention of Pinard on a merge request, which asks for a review or gives a task."""
