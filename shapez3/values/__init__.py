"""What is known of elements: integers, floats that come from sizes, tables, and sizes that data decides."""
