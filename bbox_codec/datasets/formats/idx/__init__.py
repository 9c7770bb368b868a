"""IDX images with their labels, as MNIST has them."""
