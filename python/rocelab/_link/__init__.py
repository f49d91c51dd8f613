"""Links: FEC, what switches and NICs report of them, and optics."""
