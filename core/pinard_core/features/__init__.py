"""One folder for each thing that Pinard does. `model` and `views` are pure, and `daemon` has its duties."""
