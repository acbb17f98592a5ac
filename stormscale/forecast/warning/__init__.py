"""The live warning."""
