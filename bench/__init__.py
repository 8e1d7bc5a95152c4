"""Times lakesweep beside other engines. Run it with `python -m bench`."""
