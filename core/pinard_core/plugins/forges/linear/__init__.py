"""The Linear tracker."""
