"""wrfout files: `scan` says what a file holds, `plan` picks a store's frames, and `convert` reads them."""
