"""What is checked and said about an answer: its sentence, its warnings, and what was tried."""
