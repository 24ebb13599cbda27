"""The rules of each op set."""
