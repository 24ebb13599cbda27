"""The interface of any model: dims, assumptions, inputs, outputs, asserts and declared ops."""
