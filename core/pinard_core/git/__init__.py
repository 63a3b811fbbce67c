"""Running git, and the things that Pinard does with it wherever it runs."""
