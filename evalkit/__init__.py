"""Ask people whether an image retrieval system is right."""
