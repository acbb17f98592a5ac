"""The pipeline file and the commands' options, parsed once into frozen types."""
