"""One module for each page of the report: what its template needs, from a View."""
