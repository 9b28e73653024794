"""Training a whole stack: by backpropagation, or by up-down."""
