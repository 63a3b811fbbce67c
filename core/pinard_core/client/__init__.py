"""What every surface needs: who its user is, the daemon's records, and a command's options and output."""
