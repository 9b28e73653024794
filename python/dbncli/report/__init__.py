"""What `dbn inspect` shows: diagnoses, a diagram for the terminal, and a page with pictures."""
