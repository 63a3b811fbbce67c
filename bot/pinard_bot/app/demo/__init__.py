"""The demo: a sample repository, a scripted agent, and the real engine between them."""
