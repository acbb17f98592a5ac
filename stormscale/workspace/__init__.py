"""Where results, releases and run records are stored, on a disk or on S3."""
