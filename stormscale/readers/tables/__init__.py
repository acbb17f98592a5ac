"""Text, Excel and Parquet tables, with their headers, times and units."""
