"""What the analyses return, and the text that each result prints as."""
