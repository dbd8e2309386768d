"""Study files, grids, and one class for each kind of sweep."""
