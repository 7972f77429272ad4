"""Object detection, labelling and captioning."""
