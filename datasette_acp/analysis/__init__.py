"""From a Source and Options to frozen results. Every front end uses AnalysisSession."""
