"""What carries a proof elsewhere: guards, profiles and scripts for other tools, and the comparison of two models."""
