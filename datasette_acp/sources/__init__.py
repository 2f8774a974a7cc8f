"""Where rows come from: a table, a view or a query, at one state of the database."""
