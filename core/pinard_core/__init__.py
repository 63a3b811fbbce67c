"""The engine: sessions, asks, workers and the bus. It knows no chat platform."""
