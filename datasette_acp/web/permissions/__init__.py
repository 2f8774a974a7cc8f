"""Who may read rows, save scores and read saved scores."""
