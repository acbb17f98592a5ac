"""Best tracks, forecast tracks and catalogues."""
