"""Results in other forms than plain text: JSON, annotations for CI, and the HTML page."""
