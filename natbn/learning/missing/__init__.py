"""Learning from records with missing cells."""
