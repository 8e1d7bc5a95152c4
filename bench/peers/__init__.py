"""One program per peer. Each imports only its own engine, since start-up is timed too."""
