"""The Datasette front end: routes, permissions, page filters, jobs and the cache."""
