"""An Analysis as documents, pages and sentences."""
